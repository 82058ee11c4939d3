// Filters over a square of a fixed RADIUS. A block slides down its rows and keeps their work in registers.
// A vector of the target lies over SOURCE_LANES pixels of the source: as many, unless the filter enlarges.

#define SIDE (2 * RADIUS + 1)
#define SCALE (LANES / SOURCE_LANES)

typedef JOIN(IN, SOURCE_LANES) Window;
typedef Window IN_A_ROW StoredWindow;

// window[i] is the source under the block at (x, y), moved down by `row` and right by i - RADIUS.
INLINE void load_window(const Tile* tile, int x, int y, int row, bool whole, Window window[SIDE]) {
    global const IN* source = source_row(tile, y / SCALE + tile->shift_y + row);
    x = x / SCALE + tile->shift_x;
    IN pixels[SOURCE_LANES + 2 * RADIUS];
    if (whole) {
#ifdef ALIGNED_VECTORS
        union { Window vector; IN lane[SOURCE_LANES]; } middle = {*(global const StoredWindow*)(source + x)};
        UNROLL for (int lane = 0; lane < SOURCE_LANES; lane++) pixels[RADIUS + lane] = middle.lane[lane];
        UNROLL for (int i = 0; i < RADIUS; i++) {
            pixels[i] = source[max(x - RADIUS + i, 0)];
            pixels[RADIUS + SOURCE_LANES + i] = source[min(x + SOURCE_LANES + i, tile->source_width - 1)];
        }
#else
        UNROLL for (int i = 0; i < SIDE; i++) window[i] = *(global const StoredWindow*)(source + x + i - RADIUS);
        return;
#endif
    } else {
        EDGE_LOOP for (int i = 0; i < SOURCE_LANES + 2 * RADIUS; i++) {
            pixels[i] = source[clamp(x - RADIUS + i, 0, tile->source_width - 1)];
        }
    }
    UNROLL for (int i = 0; i < SIDE; i++) window[i] = JOIN(vload, SOURCE_LANES)(0, pixels + i);
}

// Whether the blocks at x can use `load_window` as whole ones.
INLINE bool column_is_whole(const Tile* tile, int x) {
#ifndef ALIGNED_VECTORS
    int source_x = x / SCALE + tile->shift_x;
    if (source_x < RADIUS || source_x + SOURCE_LANES + RADIUS > tile->source_width) return false;
#endif
    return x + LANES <= tile->target_width;
}

INLINE bool block_is_whole(const Tile* tile, int x, int y) {
    return column_is_whole(tile, x) && y + ROWS <= tile->target_height;
}

// `filter_block(tile, x, y, whole)` fills the target's block of LANES by ROWS pixels at (x, y).
#define STENCIL_KERNEL(name, filter_block)        \
    KERNEL name(TILE_PARAMETERS) {                \
        OPEN_TILE(tile);                          \
        FOR_EACH_BLOCK(tile, x, y) {              \
            if (block_is_whole(&tile, x, y)) {    \
                filter_block(&tile, x, y, true);  \
            } else {                              \
                filter_block(&tile, x, y, false); \
            }                                     \
        }                                         \
        close_tile(&tile, tally);                 \
    }
