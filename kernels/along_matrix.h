// Sums along the lines at any scale. For each input of a block there is a vector of weights, one for each output,
// with the borders folded in.

INLINE void sum_along(Tile* tile, const Lines* lines, global const int4* spans, int first_block, int end_block, int y) {
    for (int block = first_block + get_local_id(0); block < end_block; block += GROUP_WIDTH) {
        int4 span = spans[block];
        LINES const float* inputs = lines->first + (span.x - lines->left);
        global const Floats* shares = (global const Floats*)(lines->weights + span.z);
        Floats sums[ROWS];
        UNROLL for (int row = 0; row < ROWS; row++) sums[row] = 0.0f;
        for (int tap = 0; tap < span.y; tap += READ_TOGETHER, inputs += READ_TOGETHER, shares += READ_TOGETHER) {
            UNROLL for (int row = 0; row < ROWS; row++) {
                Together value = {((LINES const Together*)(inputs + row * lines->pitch))->all};
                UNROLL for (int i = 0; i < READ_TOGETHER; i++) sums[row] += value.one[i] * shares[i];
            }
        }
        int x = block * BLOCK;
        if (is_whole(tile, x, y, BLOCK, ROWS)) {
            UNROLL for (int row = 0; row < ROWS; row++) store_sum(tile, lines, x, y + row, sums[row], true);
        } else {
            UNROLL for (int row = 0; row < ROWS; row++) store_sum(tile, lines, x, y + row, sums[row], false);
        }
    }
}
