// Shifts and turns each page by any amount. It sees missing pixels. warp.rs defines it.

// Keys's weights for the four pixels around a place.
#define OUTER_WEIGHT(near, far) (-0.5f * (near) * (far) * (far))
#define INNER_WEIGHT(distance) (1.0f + (distance) * (distance) * (1.5f * (distance) - 2.5f))
#define CUBIC_WEIGHTS(part, rest) OUTER_WEIGHT(part, rest), INNER_WEIGHT(part), INNER_WEIGHT(rest), OUTER_WEIGHT(rest, part)

INLINE float4 cubic_weights(float fraction) { return (float4)(CUBIC_WEIGHTS(fraction, 1.0f - fraction)); }

// Whether so many columns and four rows, from the pixel before this place on, lie within the page.
INLINE bool has_room(long x, long y, int columns, int4 page) {
    return whole_of(x) >= 1 && whole_of(x) - 1 + columns <= page.z && whole_of(y) >= 1 && whole_of(y) + 3 <= page.w;
}

INLINE global const IN* first_tap(const Tile* tile, long x, long y, int4 page) {
    return tile->source + (whole_of(y) - 1 - page.y) * tile->source_pitch + whole_of(x) - 1 - page.x;
}

INLINE float4 four_from(global const IN* first) {
#ifdef ALIGNED_VECTORS
    return (float4)(first[0], first[1], first[2], first[3]);
#else
    typedef JOIN(IN, 4) IN_A_ROW Four;
    return convert_float4(*(global const Four*)first);
#endif
}

INLINE float warped_near_edge(const Tile* tile, long x, long y, int4 page, int repeats_edge) {
    float nearest = input_at(tile, nearest_to(x), nearest_to(y), page);
    if (!(fabs(nearest) <= FLT_MAX) || !(repeats_edge || is_inside(nearest_to(x), nearest_to(y), page))) return NAN;
    float4 across = cubic_weights(fraction_of(x)), down = cubic_weights(fraction_of(y)), sums = 0.0f;
    NO_UNROLL for (int row = whole_of(y) - 1; row < whole_of(y) + 3; row++) {
        float4 values = (float4)(input_at(tile, whole_of(x) - 1, row, page), input_at(tile, whole_of(x), row, page),
                                 input_at(tile, whole_of(x) + 1, row, page), input_at(tile, whole_of(x) + 2, row, page));
        // A missing pixel counts as the nearest one.
        sums += down.s0 * (fabs(values) <= FLT_MAX ? values - nearest : (float4)(0.0f));
        down = down.s1230;
    }
    sums *= across;
    return nearest + ((sums.s0 + sums.s1) + (sums.s2 + sums.s3));
}

INLINE float warped(const Tile* tile, long x, long y, int4 page, int repeats_edge) {
    if (has_room(x, y, 4, page)) {
        global const IN* first = first_tap(tile, x, y, page);
        int pitch = tile->source_pitch;
        float base = first[pitch + 1];
        float4 down = cubic_weights(fraction_of(y));
        float4 sums = down.s0 * (four_from(first) - base) + down.s1 * (four_from(first + pitch) - base) +
                      down.s2 * (four_from(first + 2 * pitch) - base) + down.s3 * (four_from(first + 3 * pitch) - base);
        sums *= cubic_weights(fraction_of(x));
        float value = base + ((sums.s0 + sums.s1) + (sums.s2 + sums.s3));
        if (fabs(value) <= FLT_MAX) return value;
    }
    return warped_near_edge(tile, x, y, page, repeats_edge);
}

// After a shift or a slight turn, the pixels of most blocks lie side by side in the input too. False if these do not, or
// if one of them is missing.
INLINE bool store_side_by_side(Tile* tile, const PageMap* map, int column, int row, int4 page) {
    long x = place_x(map, column, row), y = place_y(map, column, row);
    bool is_level = whole_of(y + (LANES - 1) * map->y_per_column) == whole_of(y);
    bool is_in_step = whole_of(x + (LANES - 1) * map->x_per_column) == whole_of(x) + LANES - 1;
    if (!is_level || !is_in_step || !has_room(x, y, LANES + 3, page) || !is_whole(tile, column, row, LANES, 1)) return false;

    global const IN* first = first_tap(tile, x, y, page);
    Floats right = fractions_from(x, map->x_per_column), below = fractions_from(y, map->y_per_column);
    Floats across[4] = {CUBIC_WEIGHTS(right, 1.0f - right)}, down[4] = {CUBIC_WEIGHTS(below, 1.0f - below)};
    Floats base = to_floats(load(tile, first + tile->source_pitch, 1, true)), sum = 0.0f;
    UNROLL for (int j = 0; j < 4; j++) {
        Floats in_row = 0.0f;
        UNROLL for (int i = 0; i < 4; i++) {
            in_row += across[i] * (to_floats(load(tile, first + j * tile->source_pitch, i, true)) - base);
        }
        sum += down[j] * in_row;
    }
#ifndef IN_MOST
    if (!all(is_present(sum))) return false;
#endif
    store_floats(tile, column, row, base + sum + lift_of(map), true);
    return true;
}

INLINE void warp_block(Tile* tile, const PageMap* map, int x, int y, int4 page, int repeats_edge) {
    Lanes(float) values = {(Floats)(NAN)};
    if (map->is_placed) {
#ifndef ALIGNED_VECTORS
        if (store_side_by_side(tile, map, x, y, page)) return;
#endif
        EDGE_LOOP for (int lane = 0; lane < LANES; lane++) {
            int column = min(x + lane, tile->target_width - 1);
            values.lane[lane] = warped(tile, place_x(map, column, y), place_y(map, column, y), page, repeats_edge);
        }
    }
    store_floats_anywhere(tile, x, y, values.vector + lift_of(map));
}

KERNEL warp(TILE_PARAMETERS, MAP_PARAMETERS, int repeats_edge) {
    OPEN_TILE(tile);
    PageMap map = maps[PAGE * map_stride];
    FOR_EACH_BLOCK(tile, x, y) warp_block(&tile, &map, x, y, page, repeats_edge);
    close_tile(&tile, tally);
}
