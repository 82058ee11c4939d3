// What the medians by sorting networks share. sorting_network.rs writes the networks, as macros that merge sorted
// `runs` and leave some ranks of the result in `found`.

// What the networks sort: a vector of pixels, or a single one.
#ifdef LANE_BY_LANE
typedef IN Sorted;
#else
typedef InVector Sorted;
#endif

INLINE Sorted lesser(Sorted a, Sorted b) { return LESSER(a, b); }
INLINE Sorted greater(Sorted a, Sorted b) { return GREATER(a, b); }

#define ORDER(low, high)                    \
    {                                       \
        Sorted least = lesser(low, high);   \
        high = greater(low, high);          \
        low = least;                        \
    }

INLINE void sort_row(const Tile* tile, int x, int y, bool whole, Sorted found[SIDE]) {
    Sorted window[SIDE], runs[SIDE][1];
#ifdef LANE_BY_LANE
    global const IN* row = source_row(tile, y + tile->shift_y);
    int left = x + tile->shift_x - RADIUS;
    UNROLL for (int i = 0; i < SIDE; i++) window[i] = row[clamp(left + i, 0, tile->source_width - 1)];
#else
    load_window(tile, x, y, 0, whole, window);
#endif
    UNROLL for (int i = 0; i < SIDE; i++) runs[i][0] = window[i];
    SORT_ROW
}

// The middle of SIDE + 1 sorted values and one more sorted row.
INLINE Sorted middle(const Sorted shared[SIDE + 1], const Sorted row[SIDE]) {
    Sorted result = shared[SIDE];
    UNROLL for (int i = 0; i < SIDE; i++) result = lesser(result, greater(shared[i], row[SIDE - 1 - i]));
    return result;
}
