// The squares would overflow or vanish for values such as 1e20 or 1e-20, so they are taken near 1.
INLINE Floats magnitude(Floats a, Floats b) {
    const Ints exponent_bits = (Ints)(0x7f800000);
    Ints exponent = GREATER(VECTOR(as_int)(a) & exponent_bits, VECTOR(as_int)(b) & exponent_bits);
    exponent = LESSER(GREATER(exponent, (Ints)(1 << 23)), (Ints)(253 << 23));
    Floats inverse = VECTOR(as_float)((254 << 23) - exponent);
    a *= inverse;
    b *= inverse;
    return native_sqrt(a * a + b * b) * VECTOR(as_float)(exponent);
}

INLINE void sobel_block(Tile* tile, int x, int y, bool whole) {
    Floats slope[ROWS + 2], level[ROWS + 2];
    UNROLL for (int row = 0; row < ROWS + 2; row++) {
        InVector window[SIDE];
        load_window(tile, x, y, row - 1, whole, window);
        Floats left = to_floats(window[0]), right = to_floats(window[2]);
        slope[row] = right - left;
        level[row] = left + right + 2.0f * to_floats(window[1]);
        if (row >= 2) {
            Floats across = slope[row - 2] + slope[row] + 2.0f * slope[row - 1];
            store_floats(tile, x, y + row - 2, magnitude(across, level[row] - level[row - 2]), whole);
        }
    }
}

STENCIL_KERNEL(sobel, sobel_block)
