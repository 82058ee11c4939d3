// Looks each pixel up in the tables of the four regions around it, and blends them.
// For each column and row, `places` has the two regions' places in `tables`, and `shares` the share of the second.
// The columns come first, padded to whole vectors, and the rows start at `first_row`.

typedef struct {
    global const ushort* tables;
    global const int2* places;
    global const float* shares;
    int first_row, last_bin;
    float low, bins_per_value, value_per_bin;
} Equaliser;

// `is_alike` promises that all lanes lie between the same regions.
INLINE void clahe_rows(Tile* tile, int x, int y, bool whole, bool is_alike, Equaliser e) {
    Floats across = *(global const Floats*)(e.shares + x);
    for (int row = y; row < min(y + ROWS, tile->target_height); row++) {
        Floats value = to_floats(load(tile, source_row(tile, row + tile->shift_y), x + tile->shift_x, whole));
        Floats place = LESSER(GREATER((value - e.low) * e.bins_per_value, (Floats)(0.0f)), (Floats)(e.last_bin));
        Lanes(int) bins = {VECTOR(convert_int)(place)};
        Lanes(ushort) corners[4];
        int2 regions = e.places[e.first_row + row];
        UNROLL for (int lane = 0; lane < LANES; lane++) {
            int2 columns = e.places[is_alike ? x : x + lane];
            corners[0].lane[lane] = (e.tables + regions.x + columns.x)[bins.lane[lane]];
            corners[1].lane[lane] = (e.tables + regions.x + columns.y)[bins.lane[lane]];
            corners[2].lane[lane] = (e.tables + regions.y + columns.x)[bins.lane[lane]];
            corners[3].lane[lane] = (e.tables + regions.y + columns.y)[bins.lane[lane]];
        }
        Floats upper = mix(to_floats(corners[0].vector), to_floats(corners[1].vector), across);
        Floats lower = mix(to_floats(corners[2].vector), to_floats(corners[3].vector), across);
        store_floats(tile, x, row, e.low + e.value_per_bin * mix(upper, lower, e.shares[e.first_row + row]), whole);
    }
}

INLINE void clahe_block(Tile* tile, int x, int y, bool whole, Equaliser e) {
    if (whole && all(e.places[x] == e.places[x + LANES - 1])) {
        clahe_rows(tile, x, y, true, true, e);
    } else {
        clahe_rows(tile, x, y, false, false, e);
    }
}

KERNEL clahe(TILE_PARAMETERS, global const ushort* restrict tables, global const int2* restrict places,
             global const float* restrict shares, int first_row, int last_bin, float4 levels) {
    Equaliser equaliser = {tables, places, shares, first_row, last_bin, levels.s0, levels.s1, levels.s2};
    WALK_WINDOWS(0, clahe_block, equaliser);
}
