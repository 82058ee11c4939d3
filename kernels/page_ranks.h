// The median of each pixel over many pages, or of its distances from a value. Missing values are left out.
//
// Finding a rank reads the values once for each bit. Where local memory has room, their keys are CACHED there.

struct Values {
    const Tile* tile;
    global const IN* row;
    int x, count, stride;
    bool whole;
    local Keys* cache;
    // The values then are the pixels' distances from `middle`.
    bool are_distances;
    Floats middle;
};

// `stride` leads from one page to the next.
#define RANK_PARAMETERS int count, int stride, local Keys* cache
#define VALUES_AT(tile, x, y) values_at(&tile, x, y, count, stride, cache)

INLINE Values values_at(const Tile* tile, int x, int y, RANK_PARAMETERS) {
    bool whole = is_whole(tile, x, y, LANES, 1) || can_overrun(tile, y);
    Values values = {tile, source_row(tile, y + tile->shift_y), x + tile->shift_x, count, stride, whole,
                     cache + get_local_id(0), false, (Floats)(0.0f)};
    return values;
}

#define FOR_EACH_PAGE(values) PAGE_LOOP for (int page = 0; page < (values)->count; page++)

INLINE InVector pixels_on(const Values* values, int page) {
    return load(values->tile, values->row + page * values->stride, values->x, values->whole);
}

INLINE Keys read_key(const Values* values, int page) {
    InVector pixels = pixels_on(values, page);
    return values->are_distances ? key_of_float(fabs(to_floats(pixels) - values->middle)) : key_of(pixels);
}

#ifdef CACHED
INLINE void fill_cache(const Values* values) {
    FOR_EACH_PAGE(values) values->cache[page * GROUP_WIDTH] = read_key(values, page);
}
INLINE Keys key_on(const Values* values, int page) { return values->cache[page * GROUP_WIDTH]; }
#else
INLINE void fill_cache(const Values* values) {}
#define key_on read_key
#endif

INLINE Ints count_below(const Values* values, Keys limit) {
    Ints count = 0;
    FOR_EACH_PAGE(values) count += key_on(values, page) < limit;
    return -count;
}

// NaN where every value is missing.
INLINE Floats median(const Values* values) {
    fill_cache(values);
    Ints present = count_below(values, (Keys)(NO_KEY));
    Keys lower = key_of_rank(values, (present - 1) >> 1, values->are_distances ? 32 : IN_BITS);
    // Of an even number of values, the upper middle one is the lower again, or else the next above it.
    Keys next = NO_KEY;
    Ints up_to_lower = 0;
    FOR_EACH_PAGE(values) {
        Keys key = key_on(values, page);
        up_to_lower += key <= lower;
        next = ((key > lower) & (key < next)) ? key : next;
    }
    Keys upper = -up_to_lower > present >> 1 ? lower : next;
    Floats low = values->are_distances ? float_of_key(lower) : value_of(lower);
    Floats high = values->are_distances ? float_of_key(upper) : value_of(upper);
    return present > 0 ? 0.5f * low + 0.5f * high : (Floats)(NAN);
}
