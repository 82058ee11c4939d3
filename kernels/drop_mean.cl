// The mean of the frames on the finer grid, by how much of their drops falls into each pixel, without the outliers.
// The second source is the frames' median. drop_mean.rs defines it.
//
// `corner` is where the target starts in the second source. `limit` is the multiple of the median distance, and the least.

INLINE Floats medians_at(global const SECOND* medians, int4 layout, int x, int y) {
    global const SECOND* row = medians + clamp(y, 0, layout.w - 1) * layout.y;
    Lanes(float) values;
    EDGE_LOOP for (int lane = 0; lane < LANES; lane++) values.lane[lane] = row[clamp(x + lane, 0, layout.z - 1)];
    return values.vector;
}

INLINE Floats contrast_around(Floats middle, global const SECOND* medians, int4 layout, int x, int y, int reach) {
    Floats contrast = 0.0f;
    NO_UNROLL for (int place = 0; place < 9; place++) {
        Floats distance = fabs(medians_at(medians, layout, x + (place % 3 - 1) * reach, y + (place / 3 - 1) * reach) - middle);
        contrast = is_present(distance) & (distance > contrast) ? distance : contrast;
    }
    return contrast;
}

KERNEL drop_mean(TILE_PARAMETERS, int count, int stride, local Keys* cache, global const PageMap* restrict maps, float4 shape,
                 int2 corner, int reach, float4 limit SECOND_PARAMETERS) {
    OPEN_TILE(tile);
    FOR_EACH_BLOCK(tile, x, y) {
        Values values = values_at(&tile, x, y, count, stride, cache);
        values.are_distances = true;
        values.middle = medians_at(SECOND_PAGE, second_layout, x + corner.x, y + corner.y);
        Floats contrast = contrast_around(values.middle, SECOND_PAGE, second_layout, x + corner.x, y + corner.y, reach);
        Floats allowed = limit.s0 * median(&values) + contrast;
        Floats per_allowed = 1.0f / (allowed > limit.s1 ? allowed : (Floats)(limit.s1));

        Floats sum = 0.0f, total = 0.0f;
        for (int frame = 0; frame < count; frame++) {
            PageMap map = maps[frame];
            Floats offset = to_floats(pixels_on(&values, frame)) - values.middle;
            Floats kept = 2.0f - fabs(offset) * per_allowed;
            Ints counts = kept > 0.0f;
            Floats weight = (kept < 1.0f ? kept : (Floats)(1.0f)) *
                            both_weights(fractions_from(place_x(&map, x, y), map.x_per_column), shape) *
                            both_weights(fractions_from(place_y(&map, x, y), map.y_per_column), shape);
            sum += counts ? weight * offset : (Floats)(0.0f);
            total += counts ? weight : (Floats)(0.0f);
        }
        store_floats_anywhere(&tile, x, y, total > 0.0f ? values.middle + sum / total : (Floats)(NAN));
    }
    close_tile(&tile, tally);
}
