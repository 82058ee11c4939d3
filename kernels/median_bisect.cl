// The median of any radius, found bit by bit: it is the greatest value with at most half the window below it.

#if IN_BITS == 32
// Flipping the magnitude of negative floats orders them as integers, and flipping again restores them.
#define KEY int
typedef Ints Keys;
#define LEAST_KEY INT_MIN
INLINE Keys flip_negatives(Ints bits) { return bits ^ (bits >> 31 & INT_MAX); }
INLINE Keys to_keys(InVector value) { return flip_negatives(VECTOR(as_int)(value)); }
INLINE InVector from_keys(Keys keys) { return VECTOR(as_float)(flip_negatives(keys)); }
#elif defined(ALIGNED_VECTORS)
// A GPU has more units for floats than for integers, and holds a difference to 0..1 for nothing.
#define FLOAT_KEYS
#else
// Signed 16-bit lanes compare in one instruction, and hold the count of the largest window.
#define KEY short
typedef VECTOR(short) Keys;
#define LEAST_KEY SHRT_MIN
#define KEY_FLIP (IN_LEAST < 0 ? (short)0 : (short)SHRT_MIN)
INLINE Keys to_keys(InVector value) { return VECTOR(convert_short)(value) ^ (Keys)(KEY_FLIP); }
INLINE InVector from_keys(Keys keys) { return VECTOR(JOIN(convert_, IN))(keys ^ (Keys)(KEY_FLIP)); }
#endif

#ifdef FLOAT_KEYS
INLINE InVector median_at(const Tile* tile, int x, int y, int radius, bool whole) {
    Floats found = IN_LEAST;
    for (float step = 1 << (IN_BITS - 1); step >= 1.0f; step *= 0.5f) {
        Floats trial = found + step, below = 0.0f;
        for (int dy = -radius; dy <= radius; dy++) {
            global const IN* row = source_row(tile, y + dy);
            Floats value = to_floats(load_anywhere(tile, row, x - radius, whole));
            TAP_LOOP for (int at = x - radius + LANES; at <= x + radius + LANES; at++) {
                below += clamp(trial - value, 0.0f, 1.0f);
                value = (Floats)(value.s123, row[whole ? at : clamp(at, 0, tile->source_width - 1)]);
            }
        }
        found = below <= (float)(2 * radius * (radius + 1)) ? trial : found;
    }
    return VECTOR(JOIN(convert_, IN))(found);
}
#else
INLINE InVector median_at(const Tile* tile, int x, int y, int radius, bool whole) {
    // A true comparison is -1, so the counts are negative.
    const Keys half_window = (Keys)(2 * radius * (radius + 1));
    Keys found = (Keys)(LEAST_KEY);
    for (int bit = IN_BITS - 1; bit >= 0; bit--) {
        Keys trial = found ^ (Keys)((KEY)(1u << bit)), below = (Keys)(0);
        for (int dy = -radius; dy <= radius; dy++) {
            global const IN* row = source_row(tile, y + dy);
            FOR_EACH_SHIFT(tile, row, x, radius, whole, value) below += to_keys(value) < trial;
        }
        found = below >= -half_window ? trial : found;
    }
    return from_keys(found);
}
#endif

INLINE void median_block(Tile* tile, int x, int y, bool whole, int radius) {
    store_samples(tile, x, y, median_at(tile, x + tile->shift_x, y + tile->shift_y, radius, whole), whole);
}

KERNEL median(TILE_PARAMETERS, int radius) {
    WALK_WINDOWS(radius, median_block, radius);
}
