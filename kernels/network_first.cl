// A network's first layer, which weighs each pixel's differences from its eight neighbours.

INLINE void first_block(Tile* tile, const Tile* pixels, int x, int y, int outputs, global const float* weights,
                        bool whole) {
    Window rows[SIDE][SIDE];
    UNROLL for (int dy = 0; dy < SIDE; dy++) load_window(pixels, x, y, dy - 1, whole, rows[dy]);
    Floats differences[8];
    UNROLL for (int i = 0; i < 8; i++) {
        int tap = i < 4 ? i : i + 1;
        differences[i] = to_floats(rows[tap / SIDE][tap % SIDE]) - to_floats(rows[1][1]);
    }
    for (int output = 0; output < outputs; output++) {
        Floats sum = 0.0f;
        UNROLL for (int i = 0; i < 8; i++) sum += differences[i] * weights[8 * output + i];
        store_floats(tile, x, y * outputs + output, sum, whole);
    }
}

KERNEL network_first(TILE_PARAMETERS, int outputs, int shift_y, global const float* restrict weights) {
    OPEN_TILE(tile);
    // The target has a row for each output, and this counts its rows of pixels.
    Tile pixels = tile;
    pixels.target_height /= outputs;
    pixels.shift_y = shift_y;
    FOR_EACH_BLOCK(pixels, x, y) {
        if (block_is_whole(&pixels, x, y)) {
            first_block(&tile, &pixels, x, y, outputs, weights, true);
        } else {
            first_block(&tile, &pixels, x, y, outputs, weights, false);
        }
    }
    close_tile(&tile, tally);
}
