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

// `fall_off` is 2 to the power of -x, for x >= 0, to a few millionths.
#ifdef ALIGNED_VECTORS

INLINE Floats fall_off(Floats x) { return native_exp2(-x); }

#else

// So many times `fall_off` takes the fewest operations. The built-in is several times slower.
#define PEAK 107.254036f

// The whole part goes into the exponent. The rest is moved to -2..-1, where its quartic needs no cubic term.
// The limit keeps later products clear of denormal numbers, which are slow.
INLINE Floats fall_off_from_peak(Floats x) {
    const float rounder = 8388608.0f;
    x = VECTOR(as_float)(LESSER(VECTOR(as_int)(x), (Ints)(as_int(60.0f))));
    Floats rounded = x + rounder, rest = x + (rounder - 1.5f - rounded);
    Floats even = rest * rest + 6.1367446f, linear = rest * -24.019282f + 0.8873899f;
    return VECTOR(as_float)(VECTOR(as_int)(even * even + linear) - (VECTOR(as_int)(rounded) << 23));
}

INLINE Floats fall_off(Floats x) { return fall_off_from_peak(x) * (1.0f / PEAK); }

#endif
