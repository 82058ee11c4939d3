// Larger medians by sorting networks. Eight outputs, one above the other, merge the rows that they have in common, and
// keep only the values that can still be a median. Each four of them add their own rows to those, and then each two.
//
// Rows count from the first that the block reads. Pair i is rows 2 i + 1 and 2 i + 2, merged.

// Eight outputs read SIDE + 7 rows.
#define RING 32
#define ROW(i) rows[(i) & (RING - 1)]
#define PAIR(i) pairs[(i) & (RING / 2 - 1)]

typedef InVector Pairs[RING / 2][2 * SIDE];

INLINE void merge_pair(const InVector* upper, const InVector* lower, InVector* found) {
    const InVector* runs[] = {upper, lower};
    MERGE_PAIR
}

INLINE void candidates_for_8(Pairs pairs, int first, InVector* found) {
    const InVector* runs[RADIUS];
    UNROLL for (int i = 0; i < RADIUS - 3; i++) runs[i] = PAIR(first + i);
    CANDIDATES_FOR_8
}

INLINE void candidates_for_4(Pairs pairs, int first, const InVector* before, InVector* found) {
    const InVector* runs[] = {PAIR(first), PAIR(first + 1), before};
    CANDIDATES_FOR_4
}

INLINE void candidates_for_2(Pairs pairs, int first, const InVector* before, InVector* found) {
    const InVector* runs[] = {PAIR(first), before};
    CANDIDATES_FOR_2
}

KERNEL median(TILE_PARAMETERS) {
    OPEN_TILE(tile);
    FOR_EACH_BLOCK(tile, x, y) {
        InVector rows[RING][SIDE], for_8[7 * SIDE + 1], for_4[3 * SIDE + 1], for_2[SIDE + 1];
        Pairs pairs;
        NO_UNROLL for (int top = 0, row = 0; top < min(ROWS, tile.target_height - y); top += 2) {
            NO_UNROLL for (; row < (top | 7) + SIDE; row++) {
                sort_row(&tile, x, y + row - RADIUS, column_is_whole(&tile, x), ROW(row));
                if (row > 0 && row % 2 == 0) merge_pair(ROW(row - 1), ROW(row), PAIR(row / 2 - 1));
            }
            int pair = top / 2;
            if (top % 8 == 0) candidates_for_8(pairs, pair + 3, for_8);
            if (top % 4 == 0) candidates_for_4(pairs, top % 8 ? pair - 2 + RADIUS : pair + 1, for_8, for_4);
            candidates_for_2(pairs, top % 4 ? pair - 1 + RADIUS : pair, for_4, for_2);
            UNROLL for (int i = 0; i < 2; i++) {
                store_samples_anywhere(&tile, x, y + top + i, middle(for_2, ROW(top + i * SIDE)));
            }
        }
    }
    close_tile(&tile, tally);
}
