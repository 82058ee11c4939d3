// Each output is three parts of the nearer input and one of the farther, along x and then along y.

#if defined(SAME_TYPE) && IN_BITS == 8
#define SUM ushort
#elif defined(SAME_TYPE) && IN_BITS == 16
#define SUM int
#else
#define SUM float
#define FLOAT_SUMS
#endif

typedef VECTOR(SUM) Sums;

INLINE Sums interleave(Window even, Window odd) {
    InVector both = 0;
    both.even = even;
    both.odd = odd;
    return VECTOR(JOIN(convert_, SUM))(both);
}

// Integers are summed exactly and divided once. Floats are divided as they go, so that they cannot overflow.
INLINE Sums blend(Sums nearer, Sums farther) {
#ifdef FLOAT_SUMS
    return 0.75f * nearer + 0.25f * farther;
#else
    return (SUM)3 * nearer + farther;
#endif
}

INLINE void store_blend(Tile* tile, int x, int y, Sums value, bool whole) {
#ifdef FLOAT_SUMS
    store_floats(tile, x, y, value, whole);
#else
    Sums ties_to_even = (SUM)7 + (value >> (SUM)4 & (SUM)1);
    store_out(tile, x, y, VECTOR(JOIN(convert_, OUT))((value + ties_to_even) >> (SUM)4), whole);
#endif
}

INLINE void scale_up2_block(Tile* tile, int x, int y, bool whole) {
    Sums rows[ROWS / 2 + 2];
    UNROLL for (int row = 0; row < ROWS / 2 + 2; row++) {
        Window window[SIDE];
        load_window(tile, x, y, row - 1, whole, window);
        rows[row] = blend(interleave(window[1], window[1]), interleave(window[0], window[2]));
        if (row >= 2) {
            store_blend(tile, x, y + 2 * row - 4, blend(rows[row - 1], rows[row - 2]), whole);
            store_blend(tile, x, y + 2 * row - 3, blend(rows[row - 1], rows[row]), whole);
        }
    }
}

STENCIL_KERNEL(scale_up2, scale_up2_block)
