typedef struct {
    global const float* weights;
    int2 radius;
} Matrix;

INLINE void convolve_block(Tile* tile, int x, int y, bool whole, Matrix matrix) {
    Floats sum = 0.0f;
    global const float* weight = matrix.weights;
    for (int dy = -matrix.radius.y; dy <= matrix.radius.y; dy++) {
        global const IN* row = source_row(tile, y + tile->shift_y + dy);
        Floats row_sum = 0.0f;
        FOR_EACH_SHIFT(tile, row, x + tile->shift_x, matrix.radius.x, whole, value) {
            row_sum += *weight++ * to_floats(value);
        }
        sum += row_sum;
    }
    store_floats(tile, x, y, sum, whole);
}

KERNEL convolve(TILE_PARAMETERS, global const float* restrict weights, int2 radius) {
    Matrix matrix = {weights, radius};
    WALK_WINDOWS(radius.x, convolve_block, matrix);
}
