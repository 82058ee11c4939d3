// Small medians by sorting networks. Each row is sorted once, and each two outputs,
// one above the other, share the work on the rows they have in common.

INLINE InVector lesser(InVector a, InVector b) { return LESSER(a, b); }
INLINE InVector greater(InVector a, InVector b) { return GREATER(a, b); }

INLINE void order(InVector* values, int low, int high) {
    InVector least = lesser(values[low], values[high]);
    values[high] = greater(values[low], values[high]);
    values[low] = least;
}

// The middle of SIDE + 1 sorted values and one more sorted row.
INLINE InVector middle(const InVector shared[SIDE + 1], const InVector row[SIDE]) {
    InVector result = shared[SIDE];
    UNROLL for (int i = 0; i < SIDE; i++) result = lesser(result, greater(shared[i], row[SIDE - 1 - i]));
    return result;
}

// sorting_network.rs writes the two macros.
INLINE void sort_row(InVector v[SIDE], InVector found[SIDE]) { SORT_ROW }

// Of the values in all rows but one, those that can be a median. The compiler drops the exchanges that do not reach
// them, and shares the lower rows' merges with the next call.
INLINE void find_candidates(InVector rows[][SIDE], InVector found[SIDE + 1]) {
    InVector v[2 * RADIUS * SIDE];
    UNROLL for (int i = 0; i < 2 * RADIUS * SIDE; i++) v[i] = rows[i / SIDE][i % SIDE];
    FIND_CANDIDATES
}

INLINE void median_block(Tile* tile, int x, int y, bool whole) {
    InVector rows[ROWS + 2 * RADIUS][SIDE];
    UNROLL for (int row = 0; row < ROWS + 2 * RADIUS; row++) {
        InVector window[SIDE];
        load_window(tile, x, y, row - RADIUS, whole, window);
        sort_row(window, rows[row]);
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
