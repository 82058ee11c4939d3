// Sums along the lines where each input has PHASES outputs, 1 or 2, and all inputs have the same weights.
// A CPU slides unaligned vectors along a line, which spares it the zeros of a matrix.

#define VECTORS (BLOCK / LANES / PHASES)

// Taps that are half a vector apart read the same registers, so they are added together.
#define TAP_GAP (LANES / 2)

INLINE void add_taps(Floats sums[PHASES][VECTORS], LINES const float* inputs, global const float* shares, int count) {
    Floats values[VECTORS + 1];
    UNROLL for (int i = 0; i < VECTORS; i++) values[i] = ((LINES const StoredFloats*)inputs)[i];
    if (count == 2) values[VECTORS].lo = vload8(0, inputs + VECTORS * LANES);
    UNROLL for (int i = 0; i < VECTORS * count * PHASES; i++) {
        int phase = i % PHASES, tap = i / PHASES % count * TAP_GAP, vector = i / PHASES / count;
        Floats value = tap ? (Floats)(values[vector].hi, values[vector + 1].lo) : values[vector];
        sums[phase][vector] += value * shares[tap * PHASES + phase];
    }
}

INLINE Floats outputs(Floats sums[PHASES][VECTORS], int index) {
#if PHASES == 1
    return sums[0][index];
#else
    Floats even = sums[0][index / 2], odd = sums[1][index / 2], both = 0.0f;
    both.even = index % 2 ? even.hi : even.lo;
    both.odd = index % 2 ? odd.hi : odd.lo;
    return both;
#endif
}

INLINE void sum_along(Tile* tile, const Lines* lines, global const int4* spans, int first_block, int end_block, int y) {
    int taps = spans[0].y - VECTORS * LANES + 1;
    for (int row = 0; row < min(ROWS, tile->target_height - y); row++) {
        for (int block = first_block; block < end_block; block++) {
            LINES const float* inputs = lines->first + row * lines->pitch + (spans[block].x - lines->left);
            Floats sums[PHASES][VECTORS];
            UNROLL for (int i = 0; i < PHASES * VECTORS; i++) sums[i % PHASES][i / PHASES] = 0.0f;
            int tap = 0;
            for (; tap + 2 * TAP_GAP <= taps; tap += TAP_GAP) {
                TAP_LOOP for (int i = 0; i < TAP_GAP; i++, tap++) {
                    add_taps(sums, inputs + tap, lines->weights + tap * PHASES, 2);
                }
            }
            TAP_LOOP for (; tap < taps; tap++) add_taps(sums, inputs + tap, lines->weights + tap * PHASES, 1);

            int x = block * BLOCK;
            if (is_whole(tile, x, y + row, BLOCK, 1)) {
                UNROLL for (int i = 0; i < BLOCK / LANES; i++) {
                    store_sum(tile, lines, x + i * LANES, y + row, outputs(sums, i), true);
                }
                continue;
            }
            Floats ragged[BLOCK / LANES];
            UNROLL for (int i = 0; i < BLOCK / LANES; i++) ragged[i] = outputs(sums, i);
            EDGE_LOOP for (int i = 0; x < tile->target_width; i++, x += LANES) {
                if (is_whole(tile, x, y + row, LANES, 1)) {
                    store_sum(tile, lines, x, y + row, ragged[i], true);
                } else {
                    store_sum(tile, lines, x, y + row, ragged[i], false);
                }
            }
        }
    }
}
