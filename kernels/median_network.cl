// Small medians, in registers. Each row is sorted once, and each two outputs, one above the other, share the work on
// the rows they have in common.

// Of the values in all rows but one, those that can be a median. The compiler shares the lower rows' merges with the
// next call.
INLINE void find_candidates(InVector runs[][SIDE], InVector found[SIDE + 1]) { CANDIDATES_FOR_2 }

INLINE void median_block(Tile* tile, int x, int y, bool whole) {
    InVector rows[ROWS + 2 * RADIUS][SIDE];
    UNROLL for (int row = 0; row < ROWS + 2 * RADIUS; row++) {
        sort_row(tile, x, y + row - RADIUS, whole, rows[row]);
        int top = row - SIDE;
        if (top >= 0 && top % 2 == 0) {
            InVector candidates[SIDE + 1];
            find_candidates(rows + top + 1, candidates);
            store_samples(tile, x, y + top, middle(candidates, rows[top]), whole);
            store_samples(tile, x, y + top + 1, middle(candidates, rows[row]), whole);
        }
    }
}

STENCIL_KERNEL(median, median_block)
