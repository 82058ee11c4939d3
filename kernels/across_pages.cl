// A weighted MEAN, the least or, with DILATE, the greatest value of each pixel over a span of pages.
//
// A work-item gives a run of output pages in turn, so the pages that their spans share come from its cache.

#ifdef MEAN
typedef Floats Values;
#define FIRST(pixels, weight) to_floats(pixels) * (weight)
#define NEXT(found, pixels, weight) (found) + to_floats(pixels) * (weight)
#define STORE store_floats
#else
typedef InVector Values;
#define FIRST(pixels, weight) (pixels)
#ifdef DILATE
#define NEXT(found, pixels, weight) GREATER(found, pixels)
#else
#define NEXT(found, pixels, weight) LESSER(found, pixels)
#endif
#define STORE store_samples
#endif

// The tile's source is the span's first page.
INLINE void fold_block(Tile* tile, int x, int y, bool whole, int count, int stride, global const float* weights) {
    global const IN* rows[ROWS];
    Values found[ROWS];
    bool loads_whole = whole || can_overrun(tile, y + ROWS - 1);
    UNROLL for (int row = 0; row < ROWS; row++) {
        rows[row] = source_row(tile, y + row + tile->shift_y);
        found[row] = FIRST(load(tile, rows[row], x + tile->shift_x, loads_whole), weights[0]);
    }
    TAP_LOOP for (int page = 1; page < count; page++) {
        UNROLL for (int row = 0; row < ROWS; row++) {
            InVector pixels = load(tile, rows[row] + page * stride, x + tile->shift_x, loads_whole);
            found[row] = NEXT(found[row], pixels, weights[page]);
        }
    }
    UNROLL for (int row = 0; row < ROWS; row++) STORE(tile, x, y + row, found[row], whole);
}

// A span is an output's first page, how many it reads, and where its weights start. Pages lie `strides` apart in the
// source and in the target.
KERNEL across_pages(TILE_PARAMETERS, global const int4* restrict spans, global const float* restrict weights,
                    int2 strides, int outputs, int run) {
    OPEN_TILE(tile);
    global const IN* first_source = tile.source;
    global OUT* first_target = tile.target;
    NO_UNROLL for (int output = PAGE * run; output < min((PAGE + 1) * run, outputs); output++) {
        int4 span = spans[output];
        tile.source = first_source + span.x * strides.x;
        tile.target = first_target + output * strides.y;
        FOR_EACH_BLOCK(tile, x, y) {
            if (is_whole(&tile, x, y, LANES, ROWS)) {
                fold_block(&tile, x, y, true, span.y, strides.x, weights + span.z);
            } else {
                fold_block(&tile, x, y, false, span.y, strides.x, weights + span.z);
            }
        }
    }
    close_tile(&tile, tally);
}
