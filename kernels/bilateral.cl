// A weight is 2 to the power of -(distance + (difference `per_value`)^2).
// `distances` has one for each pixel of the disk, row by row.

typedef struct {
    global const int* reaches;
    global const float* distances;
    int radius;
    float per_value;
} Bilateral;

INLINE void bilateral_block(Tile* tile, int x, int y, bool whole, Bilateral filter) {
    int source_x = x + tile->shift_x, source_y = y + tile->shift_y;
    Floats centre = to_floats(load_anywhere(tile, source_row(tile, source_y), source_x, whole));
    // Summing differences from the centre keeps a flat image flat, at any level.
    Floats sum = 0.0f, total = 0.0f;
    for (int dy = -filter.radius; dy <= filter.radius; dy++) {
        global const IN* row = source_row(tile, source_y + dy);
        int reach = filter.reaches[abs(dy)];
        FOR_EACH_SHIFT(tile, row, source_x, reach, whole, value) {
            Floats difference = to_floats(value) - centre, scaled = difference * filter.per_value;
            Floats weight = fall_off(scaled * scaled + *filter.distances++);
            sum += weight * difference;
            total += weight;
        }
    }
    store_floats(tile, x, y, centre + sum / total, whole);
}

KERNEL bilateral(TILE_PARAMETERS, global const int* restrict reaches, global const float* restrict distances,
                 int radius, float per_value) {
    Bilateral filter = {reaches, distances, radius, per_value};
    WALK_WINDOWS(radius, bilateral_block, filter);
}
