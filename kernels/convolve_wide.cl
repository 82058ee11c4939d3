// A wide convolution is one trip through `fourier.cl`, with nothing to do on the way.

typedef int Effect;
#define EFFECT_PARAMETERS
#define EFFECT_FROM_PARAMETERS 0

INLINE Wave apply_effect(Effect effect, Wave value, int index, int column, int row) { return value; }

KERNEL store_convolved(TILE_PARAMETERS, global const float* restrict volume, int4 grid, float scale) {
    OPEN_TILE(tile);
    FOR_EACH_BLOCK(tile, x, y) {
        store_floats_anywhere(&tile, x, y, read_grid(volume, grid, x, y, 0) * scale);
    }
    close_tile(&tile, tally);
}
