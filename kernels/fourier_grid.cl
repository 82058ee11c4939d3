// Moves real values between an image and the grid on which they are transformed. Places and sizes are (x, y, z).

// Where the real value at this place lies among the grid's floats.
INLINE int place_in_grid(int4 grid, int x, int y, int z) {
    int folded_height = grid.y / 2;
    int part = y >= folded_height;
    return ((y - part * folded_height) * grid.z + z) * 2 * grid.x + (x & -LANES) * 2 + part * LANES + (x & (LANES - 1));
}

// Fills the grid from a box of the image, or from a table of floats if `layout.w` is set. `layout` also has the box's
// offset, pitch and page stride. The box lies at `corner`. Around it is `levels.w`, or its edge if `corner.w` is set.
// A value becomes (value - levels.x) * levels.y, and at least levels.z.
KERNEL fill_grid(global const IN* restrict source, int4 layout, int4 size, int4 corner, float4 levels,
                 global Wave* restrict volume, int4 grid, global uint* tally) {
    global const float* table = (global const float*)source;
    int row_waves = grid.x / LANES;
    int z = get_group_id(1);
    int in_z = clamp(z - corner.z, 0, size.z - 1);
    for (int across = get_local_id(0); across < row_waves; across += GROUP_WIDTH) {
        Floats parts[2];
        UNROLL for (int part = 0; part < 2; part++) {
            int y = get_group_id(0) + part * (grid.y / 2);
            int in_y = clamp(y - corner.y, 0, size.y - 1);
            int row = layout.x + in_z * layout.z + in_y * layout.y;
            int x = across * LANES - corner.x;
            bool has_row = corner.w || (in_y == y - corner.y && in_z == z - corner.z);
            parts[part] = (Floats)(levels.w);
            if (!has_row) continue;
            Lanes(float) values;
            if (!layout.w && x >= 0 && x + LANES <= size.x) {
                UNROLL for (int lane = 0; lane < LANES; lane++) values.lane[lane] = source[row + x + lane];
            } else {
                EDGE_LOOP for (int lane = 0; lane < LANES; lane++) {
                    int index = row + clamp(x + lane, 0, size.x - 1);
                    values.lane[lane] = layout.w ? table[index] : (float)source[index];
                }
            }
            Floats scaled = GREATER((values.vector - levels.x) * levels.y, (Floats)(levels.z));
            Ints xs = lane_numbers() + x;
            parts[part] = corner.w ? scaled : select(parts[part], scaled, (xs >= 0) & (xs < size.x));
        }
        volume[(get_group_id(0) * grid.z + z) * row_waves + across] = (Wave)(parts[0], parts[1]);
    }
    count_group(tally);
}

// The values from this place on along a row. Those past its end are of no use, but they are read from within the grid.
INLINE Floats read_grid(global const float* volume, int4 grid, int x, int y, int z) {
    if ((x & (LANES - 1)) == 0) return *(global const Floats*)(volume + place_in_grid(grid, x, y, z));
    Lanes(float) values;
    EDGE_LOOP for (int lane = 0; lane < LANES; lane++) {
        values.lane[lane] = volume[place_in_grid(grid, min(x + lane, grid.x - 1), y, z)];
    }
    return values.vector;
}
