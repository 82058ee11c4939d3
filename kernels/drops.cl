// What each frame's drops give to the pixels of a finer grid. It sees missing pixels. drops.rs defines it.

INLINE Floats or_nearest(Floats values, Floats nearest) { return is_present(values) ? values : nearest; }

INLINE Floats dropped(const Tile* tile, const PageMap* map, int column, int row, int4 page, float4 shape) {
    long x = place_x(map, column, row), y = place_y(map, column, row);
    Lanes(float) corners[4];
    Lanes(int) are_inside;
    EDGE_LOOP for (int lane = 0; lane < LANES; lane++) {
        long own_x = x + lane * map->x_per_column, own_y = y + lane * map->y_per_column;
        UNROLL for (int corner = 0; corner < 4; corner++) {
            corners[corner].lane[lane] = input_at(tile, whole_of(own_x) + corner % 2, whole_of(own_y) + corner / 2, page);
        }
        are_inside.lane[lane] = is_inside(nearest_to(own_x), nearest_to(own_y), page) ? -1 : 0;
    }
    Floats right = fractions_from(x, map->x_per_column), below = fractions_from(y, map->y_per_column);
    Floats nearest_above = right < 0.5f ? corners[0].vector : corners[1].vector;
    Floats nearest_below = right < 0.5f ? corners[2].vector : corners[3].vector;
    Floats nearest = below < 0.5f ? nearest_above : nearest_below;
    UNROLL for (int corner = 0; corner < 4; corner++) corners[corner].vector = or_nearest(corners[corner].vector, nearest);

    Floats across = drop_weight(1.0f - right, shape) / both_weights(right, shape);
    Floats down = drop_weight(1.0f - below, shape) / both_weights(below, shape);
    Floats upper = corners[0].vector + across * (corners[1].vector - corners[0].vector);
    Floats lower = corners[2].vector + across * (corners[3].vector - corners[2].vector);
    return (are_inside.vector & is_present(nearest)) ? upper + down * (lower - upper) + lift_of(map) : (Floats)(NAN);
}

KERNEL drops(TILE_PARAMETERS, MAP_PARAMETERS, float4 shape) {
    OPEN_TILE(tile);
    PageMap map = maps[PAGE * map_stride];
    FOR_EACH_BLOCK(tile, x, y) {
        store_floats_anywhere(&tile, x, y, map.is_placed ? dropped(&tile, &map, x, y, page, shape) : (Floats)(NAN));
    }
    close_tile(&tile, tally);
}
