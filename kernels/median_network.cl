// Medians of 3 x 3 and 5 x 5 by sorting networks. Each row is sorted once, and each two outputs,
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

#if RADIUS == 1

INLINE void sort_row(InVector v[3]) {
    order(v, 0, 1); order(v, 1, 2); order(v, 0, 1);
}

// Of the six values in two sorted rows, the four that can be a median.
INLINE void find_candidates(InVector rows[][SIDE], InVector candidates[4]) {
    InVector v[6] = {rows[0][0], rows[1][0], rows[0][1], rows[1][1], rows[0][2], rows[1][2]};
    order(v, 0, 1); order(v, 2, 3); order(v, 4, 5); order(v, 1, 4); order(v, 1, 2); order(v, 3, 4);
    UNROLL for (int i = 0; i < 4; i++) candidates[i] = v[i + 1];
}

#else

INLINE void sort_row(InVector v[5]) {
    order(v, 0, 1); order(v, 3, 4); order(v, 2, 4); order(v, 2, 3); order(v, 1, 4);
    order(v, 0, 3); order(v, 0, 2); order(v, 1, 3); order(v, 1, 2);
}

// Batcher's odd-even merge of five sorted values with five more, each `stride` apart.
INLINE void merge_fives(const InVector* a, const InVector* b, int stride, InVector v[10]) {
    UNROLL for (int i = 0; i < 5; i++) {
        v[2 * i] = a[i * stride];
        v[2 * i + 1] = b[i * stride];
        order(v, 2 * i, 2 * i + 1);
    }
    order(v, 1, 8);
    order(v, 1, 4); order(v, 3, 6); order(v, 5, 8);
    order(v, 1, 2); order(v, 3, 4); order(v, 5, 6); order(v, 7, 8);
}

// Of the twenty values in four sorted rows, the six that can be a median. The compiler drops the exchanges
// that do not reach them, and shares the lower pair's merge with the next call.
INLINE void find_candidates(InVector rows[][SIDE], InVector candidates[6]) {
    InVector upper[10], lower[10], even[10], odd[10];
    merge_fives(rows[0], rows[1], 1, upper);
    merge_fives(rows[2], rows[3], 1, lower);
    merge_fives(upper, lower, 2, even);
    merge_fives(upper + 1, lower + 1, 2, odd);
    UNROLL for (int i = 0; i < 3; i++) {
        candidates[2 * i] = lesser(odd[3 + i], even[4 + i]);
        candidates[2 * i + 1] = greater(odd[3 + i], even[4 + i]);
    }
}

#endif

INLINE void median_block(Tile* tile, int x, int y, bool whole) {
    InVector rows[ROWS + 2 * RADIUS][SIDE];
    UNROLL for (int row = 0; row < ROWS + 2 * RADIUS; row++) {
        load_window(tile, x, y, row - RADIUS, whole, rows[row]);
        sort_row(rows[row]);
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
