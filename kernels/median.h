// What the medians by sorting networks share. sorting_network.rs writes the networks, as macros that merge sorted
// `runs` and leave some ranks of the result in `found`.

INLINE InVector lesser(InVector a, InVector b) { return LESSER(a, b); }
INLINE InVector greater(InVector a, InVector b) { return GREATER(a, b); }

#define ORDER(low, high)                    \
    {                                       \
        InVector least = lesser(low, high); \
        high = greater(low, high);          \
        low = least;                        \
    }

INLINE void sort_row(const Tile* tile, int x, int y, bool whole, InVector found[SIDE]) {
    InVector window[SIDE], runs[SIDE][1];
    load_window(tile, x, y, 0, whole, window);
    UNROLL for (int i = 0; i < SIDE; i++) runs[i][0] = window[i];
    SORT_ROW
}

// The middle of SIDE + 1 sorted values and one more sorted row.
INLINE InVector middle(const InVector shared[SIDE + 1], const InVector row[SIDE]) {
    InVector result = shared[SIDE];
    UNROLL for (int i = 0; i < SIDE; i++) result = lesser(result, greater(shared[i], row[SIDE - 1 - i]));
    return result;
}
