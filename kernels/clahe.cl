// Looks each pixel up in the tables of the four regions around it, and blends them.
// For each column and row, `places` has the two regions' places in `tables`, and `shares` the share of the second.
// The columns come first, with a vector to spare, and the rows start at `first_row`.

typedef struct {
    global const ushort* tables;
    global const int2* places;
    global const float* shares;
    int first_row, last_bin;
    float4 levels;  // The first bin's value, the bins per value, the value per bin, and what rounds to counts
} Equaliser;

INLINE Ints bins_of(InVector pixels, int last_bin, float4 levels) {
#ifdef IN_MOST
    return LESSER(GREATER(VECTOR(convert_int)(pixels) - (int)levels.s0, (Ints)(0)), (Ints)(last_bin));
#else
    Floats rounded = pixels + levels.s3 - levels.s3;
    Floats place = (rounded - levels.s0) * levels.s1;
    return VECTOR(convert_int)(LESSER(GREATER(place, (Floats)(0.0f)), (Floats)(last_bin)));
#endif
}

INLINE Ints bins_at(const Tile* tile, int x, int y, Equaliser e) {
    InVector pixels = load_anywhere(tile, source_row(tile, y + tile->shift_y), x + tile->shift_x, false);
    return bins_of(pixels, e.last_bin, e.levels);
}

// The corners are the upper left, upper right, lower left and lower right.
INLINE void store_blend(Tile* tile, int x, int y, const Floats corners[4], Equaliser e) {
    Floats across = *(global const StoredFloats*)(e.shares + x);
    Floats upper = mix(corners[0], corners[1], across), lower = mix(corners[2], corners[3], across);
    store_floats_anywhere(tile, x, y, e.levels.s0 + e.levels.s2 * mix(upper, lower, e.shares[e.first_row + y]));
}

INLINE void equalise_block(Tile* tile, int x, int top, Equaliser e) {
    for (int y = top; y < min(top + ROWS, tile->target_height); y++) {
        Lanes(int) bins = {bins_at(tile, x, y, e)};
        Lanes(ushort) found[4];
        int2 rows = e.places[e.first_row + y];
        UNROLL for (int lane = 0; lane < LANES; lane++) {
            global const ushort *upper = e.tables + rows.x + bins.lane[lane], *lower = upper + (rows.y - rows.x);
            int2 columns = e.places[x + lane];
            found[0].lane[lane] = upper[columns.x], found[1].lane[lane] = upper[columns.y];
            found[2].lane[lane] = lower[columns.x], found[3].lane[lane] = lower[columns.y];
        }
        Floats corners[4];
        UNROLL for (int i = 0; i < 4; i++) corners[i] = to_floats(found[i].vector);
        store_blend(tile, x, y, corners, e);
    }
}

#ifndef ALIGNED_VECTORS

// Where many pixels lie between four regions, a CPU first joins their tables, so that each misses the cache once.

typedef VECTOR(ulong) Joined;
typedef Joined IN_A_ROW StoredJoined;
typedef VECTOR(ushort) IN_A_ROW StoredEntries;

// So many vectors go through each loop in turn, since a CPU is slow to read lanes that it has only just written.
#define RUN 32

INLINE void join_tables(int4 places, Equaliser e, global ulong* joined) {
#define JOINED(entry) (entry(places.s0) | entry(places.s1) << 16 | entry(places.s2) << 32 | entry(places.s3) << 48)
#define ENTRIES(place) VECTOR(convert_ulong)(*(global const StoredEntries*)(e.tables + place + bin))
#define ENTRY(place) (ulong)e.tables[place + bin]
    int bin = 0;
    for (; bin + LANES <= e.last_bin; bin += LANES) *(global StoredJoined*)(joined + bin) = JOINED(ENTRIES);
    EDGE_LOOP for (; bin <= e.last_bin; bin++) joined[bin] = JOINED(ENTRY);
}

// From `left` to the tile's right edge, but at most RUN vectors.
INLINE void equalise_run(Tile* tile, int left, int y, Equaliser e, global const ulong* joined) {
    int count = min(RUN, (tile->target_width - left + LANES - 1) / LANES);
    union { Ints vector[RUN]; uint lane[RUN * LANES]; } bins;
    union { Joined vector[RUN]; ulong lane[RUN * LANES]; } found;
    for (int i = 0; i < count; i++) bins.vector[i] = bins_at(tile, left + i * LANES, y, e);
    // `volatile` keeps this loop from becoming gathers, which are slower.
    volatile ulong* entries = found.lane;
    for (int i = 0; i < count * LANES; i += 4) {
        UNROLL for (int lane = i; lane < i + 4; lane++) entries[lane] = joined[bins.lane[lane]];
    }
    for (int i = 0; i < count; i++) {
        Ints halves[2] = {VECTOR(convert_int)(found.vector[i]), VECTOR(convert_int)(found.vector[i] >> 32)};
        Floats corners[4];
        UNROLL for (int j = 0; j < 4; j++) corners[j] = to_floats(halves[j / 2] >> j % 2 * 16 & 0xffff);
        store_blend(tile, left + i * LANES, y, corners, e);
    }
}

// Goes down the columns that lie between the same regions, as if the tile ended with them.
INLINE void equalise_strip(Tile* tile, int top, int height, Equaliser e, global ulong* joined) {
    for (int left = 0, right = 0, width = tile->target_width; left < width; left = right) {
        int2 columns = e.places[left], rows = -1;
        while (right < width && all(e.places[right] == columns)) right++;
        tile->target_width = right;
        for (int y = top; y < min(top + height, tile->target_height); y++) {
            if (any(e.places[e.first_row + y] != rows)) {
                rows = e.places[e.first_row + y];
                join_tables(columns.xyxy + rows.xxyy, e, joined);
            }
            for (int x = left; x < right; x += RUN * LANES) equalise_run(tile, x, y, e, joined);
        }
    }
}

#endif

// With a `strip_height`, each group takes a strip, and has its own part of `joined`.
KERNEL clahe(TILE_PARAMETERS, global const ushort* restrict tables, global const int2* restrict places,
             global const float* restrict shares, int first_row, int last_bin, float4 levels, int strip_height,
             global ulong* restrict joined) {
    OPEN_TILE(tile);
    Equaliser e = {tables, places, shares, first_row, last_bin, levels};
    if (strip_height == 0) {
        FOR_EACH_BLOCK(tile, x, y) equalise_block(&tile, x, y, e);
    } else {
#ifndef ALIGNED_VECTORS
        int strip = get_group_id(1);
        equalise_strip(&tile, strip * strip_height, strip_height, e, joined + strip * (last_bin + 1));
#endif
    }
    close_tile(&tile, tally);
}
