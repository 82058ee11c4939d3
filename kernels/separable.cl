// Any separable weighted sum, in one pass over memory: resizing, blurring and, with SHARPEN, unsharp masking.
//
// A row of work-items sums down the columns into ROWS lines, then along those lines into the target.
// Each block of outputs has a span: its first input, how many it reads, and where its weights start.
// One of the `along_*.h` files follows this one, and defines `sum_along` for blocks that are BLOCK wide.

#ifdef SPILL
#define LINES global
#define LINES_FENCE CLK_GLOBAL_MEM_FENCE
#else
#define LINES local
#define LINES_FENCE CLK_LOCAL_MEM_FENCE
#endif

// So many neighbouring numbers are read at once. Spans along a line start and end on its multiples.
#if READ_TOGETHER == 1
typedef union { float all, one[1]; } Together;
#else
typedef union { JOIN(float, READ_TOGETHER) all; float one[READ_TOGETHER]; } Together;
#endif

typedef struct {
    LINES float* first;
    int pitch, left;
    global const float* weights;
    float amount;
} Lines;

INLINE void sum_along(Tile* tile, const Lines* lines, global const int4* spans, int first_block, int end_block, int y);

// Takes `taps` rows of input. They are all loaded first, so that the waits overlap.
INLINE void add_rows(int taps, int count, Floats sums[ABREAST][ROWS], const Tile* tile, global const IN* pixels, int x,
                     global const Together* shares, bool whole) {
    InVector values[TAPS_AT_ONCE][ABREAST];
    UNROLL for (int tap = 0; tap < taps; tap++, pixels += tile->source_pitch) {
        UNROLL for (int i = 0; i < count; i++) values[tap][i] = load(tile, pixels, x + i * LANES, whole);
    }
    UNROLL for (int tap = 0; tap < taps; tap++) {
        UNROLL for (int row = 0; row < ROWS; row += READ_TOGETHER) {
            Together share = {shares++->all};
            UNROLL for (int i = 0; i < count * READ_TOGETHER; i++) {
                sums[i % count][row + i / count] += to_floats(values[tap][i % count]) * share.one[i / count];
            }
        }
    }
}

// A small matrix product: for each row of input, there is a weight for each of the lines. `count` vectors side by side
// share those weights.
INLINE void sum_down(int count, const Tile* tile, const Lines* lines, int x, int4 span, bool whole) {
    Floats sums[ABREAST][ROWS];
    UNROLL for (int i = 0; i < count * ROWS; i++) sums[i / ROWS][i % ROWS] = 0.0f;
    global const IN* pixels = tile->source + span.x * tile->source_pitch;
    global const Together* shares = (global const Together*)(lines->weights + span.z);
    int taps_left = span.y;
#define ADD_ROWS_BY(taps)                                            \
    NO_UNROLL for (; taps_left >= taps; taps_left -= taps) {         \
        add_rows(taps, count, sums, tile, pixels, x, shares, whole); \
        pixels += taps * tile->source_pitch;                         \
        shares += taps * ROWS / READ_TOGETHER;                       \
    }
#if TAPS_AT_ONCE > 1
    if (whole) ADD_ROWS_BY(TAPS_AT_ONCE)
    ADD_ROWS_BY(2)
#endif
    ADD_ROWS_BY(1)
    LINES float* column = lines->first + (x - lines->left);
    UNROLL for (int i = 0; i < count * ROWS; i++) {
        ((LINES Floats*)(column + i / count * lines->pitch))[i % count] = sums[i % count][i / count];
    }
}

INLINE void store_sum(Tile* tile, const Lines* lines, int x, int y, Floats sum, bool whole) {
#ifdef SHARPEN
    Floats original = to_floats(load(tile, source_row(tile, y + tile->shift_y), x + tile->shift_x, whole));
    sum = original + lines->amount * (original - sum);
#endif
    store_floats(tile, x, y, sum, whole);
}

KERNEL separable(TILE_PARAMETERS, global const int4* restrict row_spans, global const int4* restrict column_spans,
                 global const float* restrict weights, LINES Floats* all_lines, int line_pitch, int blocks_per_group,
                 float amount) {
    OPEN_TILE(tile);
#ifdef SPILL
    size_t own_lines = get_global_id(1) * get_num_groups(0) + get_group_id(0);
#else
    int own_lines = get_local_id(1);
#endif
    int y = get_global_id(1) * ROWS;
    int first_block = get_group_id(0) * blocks_per_group;
    int end_block = min(first_block + blocks_per_group, (tile.target_width + BLOCK - 1) / BLOCK);
    int left = column_spans[first_block].x & -LANES;
    int right = column_spans[end_block - 1].x + column_spans[end_block - 1].y;
    Lines lines = {(LINES float*)all_lines + own_lines * ROWS * line_pitch, line_pitch, left, weights, amount};

    if (y < tile.target_height) {
        int4 span = row_spans[get_global_id(1)];
        for (int x = left + get_local_id(0) * LANES; x < right; x += GROUP_WIDTH * LANES) {
            if (ABREAST > 1 && x >= 0 && x + ABREAST * LANES <= min(right, tile.source_width)) {
                sum_down(ABREAST, &tile, &lines, x, span, true);
                x += (ABREAST - 1) * LANES;
            } else if (x >= 0 && x + LANES <= tile.source_width) {
                sum_down(1, &tile, &lines, x, span, true);
            } else {
                sum_down(1, &tile, &lines, x, span, false);
            }
        }
    }
    GROUP_BARRIER(LINES_FENCE);
    if (y < tile.target_height) sum_along(&tile, &lines, column_spans, first_block, end_block, y);
    close_tile(&tile, tally);
}
