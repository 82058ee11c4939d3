// Filters whose reach is an argument, so that changing it builds nothing.

// The vector at any x. `whole` promises that it lies within the row.
INLINE InVector load_anywhere(const Tile* tile, global const IN* row, int x, bool whole) {
#ifdef ALIGNED_VECTORS
    Lanes(IN) pixels;
    UNROLL for (int lane = 0; lane < LANES; lane++) {
        pixels.lane[lane] = row[whole ? x + lane : clamp(x + lane, 0, tile->source_width - 1)];
    }
    return pixels.vector;
#else
    if (whole || (x >= 0 && x + LANES <= tile->source_width)) return load(tile, row, x, true);
    return load(tile, row, x, false);
#endif
}

// The vector at x, given the one at x - 1. A GPU then loads a single pixel.
INLINE InVector slide(const Tile* tile, global const IN* row, int x, bool whole, InVector before) {
#ifdef ALIGNED_VECTORS
    Lanes(IN) pixels = {before};
    UNROLL for (int lane = 1; lane < LANES; lane++) pixels.lane[lane - 1] = pixels.lane[lane];
    pixels.lane[LANES - 1] = row[whole ? x + LANES - 1 : clamp(x + LANES - 1, 0, tile->source_width - 1)];
    return pixels.vector;
#else
    return load_anywhere(tile, row, x, whole);
#endif
}

// Runs the statement after it for each `dx` from -reach to reach, with `value` the vector at x + dx.
// It reads one pixel further, which `WALK_WINDOWS` allows for.
#define FOR_EACH_SHIFT(tile, row, x, reach, whole, value)          \
    InVector value = load_anywhere(tile, row, x - (reach), whole); \
    TAP_LOOP for (int dx = -(reach); dx <= (reach); dx++, value = slide(tile, row, x + dx, whole, value))

// A kernel's body. `filter_block(tile, x, y, whole, arguments)` fills the target's block at (x, y),
// and reads at most `reach` pixels to either side.
#define WALK_WINDOWS(reach, filter_block, arguments)                                                     \
    OPEN_TILE(tile);                                                                                     \
    FOR_EACH_BLOCK(tile, x, y) {                                                                         \
        int source_x = x + tile.shift_x;                                                                 \
        bool is_inside = source_x > (reach) && source_x + LANES + (reach) < tile.source_width;           \
        if (is_inside && is_whole(&tile, x, y, LANES, ROWS)) {                                           \
            filter_block(&tile, x, y, true, arguments);                                                  \
        } else {                                                                                         \
            filter_block(&tile, x, y, false, arguments);                                                 \
        }                                                                                                \
    }                                                                                                    \
    close_tile(&tile, tally)

// 2 to the power of -x, for x >= 0, to a few millionths.
INLINE Floats fall_off(Floats x) {
#ifdef ALIGNED_VECTORS
    return native_exp2(-x);
#else
    // The whole part goes into the exponent, and a polynomial gives the rest. The built-in is several times slower.
    // The limit keeps later products clear of denormal numbers, which are slow too.
    const float rounder = 12582912.0f;
    x = VECTOR(as_float)(LESSER(VECTOR(as_int)(x), (Ints)(as_int(60.0f))));
    Floats rounded = rounder - x;
    Floats rest = (rounder - rounded) - x;
    Floats power = 1.0f + rest * (0.69312411f + rest * (0.24024104f + rest * (0.05590688f + rest * 0.00958270f)));
    return VECTOR(as_float)(VECTOR(as_int)(power) + (VECTOR(as_int)(rounded) << 23));
#endif
}
