// The mean of the frames without their outliers. The second source is their median. soft_mean.rs defines it.
// `corner` is where the target starts in the second source. With DROPS, each frame has a weight for each pixel.

#ifdef DROPS
#define DROP_PARAMETERS , global const PageMap* restrict maps, float4 shape
#define WEIGHT_OF(frame) weight_of_drops(maps[frame], x, y, shape)
#else
#define DROP_PARAMETERS
#define WEIGHT_OF(frame) 1.0f
#endif

INLINE Floats weight_of_drops(PageMap map, int x, int y, float4 shape) {
    return both_weights(fractions_from(place_x(&map, x, y), map.x_per_column), shape) *
           both_weights(fractions_from(place_y(&map, x, y), map.y_per_column), shape);
}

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
        contrast = (is_present(distance) & (distance > contrast)) ? distance : contrast;
    }
    return contrast;
}

KERNEL soft_mean(TILE_PARAMETERS, RANK_PARAMETERS, int2 corner, int reach, float deviations,
                 float least_limit DROP_PARAMETERS SECOND_PARAMETERS) {
    OPEN_TILE(tile);
    FOR_EACH_BLOCK(tile, x, y) {
        Values values = VALUES_AT(tile, x, y);
        values.are_distances = true;
        values.middle = medians_at(SECOND_PAGE, second_layout, x + corner.x, y + corner.y);
        Floats contrast = contrast_around(values.middle, SECOND_PAGE, second_layout, x + corner.x, y + corner.y, reach);
        Floats spread = median(&values), limit = deviations * spread + contrast;
        Floats per_limit = 1.0f / (limit > least_limit ? limit : (Floats)(least_limit));

        Floats sum = 0.0f, total = 0.0f;
        for (int frame = 0; frame < count; frame++) {
            Floats offset = to_floats(pixels_on(&values, frame)) - values.middle;
            Floats kept = 2.0f - fabs(offset) * per_limit;
            Floats weight = (kept < 1.0f ? kept : (Floats)(1.0f)) * WEIGHT_OF(frame);
            sum += kept > 0.0f ? weight * offset : (Floats)(0.0f);
            total += kept > 0.0f ? weight : (Floats)(0.0f);
        }
        Floats mean = total > 0.0f ? values.middle + sum / total : values.middle;
        store_floats_anywhere(&tile, x, y, is_present(spread) ? mean : (Floats)(NAN));
    }
    close_tile(&tile, tally);
}
