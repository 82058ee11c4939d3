// The least or, with DILATE, the greatest value of a disk, at a cost that grows with its radius and not its area.
//
// A group takes part of a row. Its line starts as the disk's middle row. Before each next pair of rows joins it,
// it is narrowed by as much as the disk is there, so every row ends up folded over its own width.

#ifdef DILATE
INLINE InVector extreme(InVector a, InVector b) { return GREATER(a, b); }
#else
INLINE InVector extreme(InVector a, InVector b) { return LESSER(a, b); }
#endif

INLINE InVector line_at(local const InVector* line, int x) {
#ifdef ALIGNED_VECTORS
    return VECTOR(vload)(0, (local const IN*)line + x);
#else
    return *(local const StoredIn*)((local const IN*)line + x);
#endif
}

// `reaches` has half the width of each of the disk's rows, from the middle one outwards. `pitch` counts vectors.
KERNEL disk_extreme(TILE_PARAMETERS, int radius, global const int* restrict reaches, local InVector* lines, int width,
                    int pitch) {
    OPEN_TILE(tile);
    int first = get_group_id(0) * width, y = get_group_id(1), own = get_local_id(0) * LANES;
    width = min(width, tile.target_width - first);
    for (int dy = 0; dy <= radius; dy++) {
        local InVector *line = lines + dy % 2 * pitch, *earlier = lines + (dy + 1) % 2 * pitch;
        global const IN* above = source_row(&tile, y + tile.shift_y - dy);
        global const IN* below = source_row(&tile, y + tile.shift_y + dy);
        int reach = reaches[dy], left = first + tile.shift_x - reach, taps = dy ? 2 * (reaches[dy - 1] - reach) + 1 : 0;
        NO_UNROLL for (int x = own; x < width + 2 * reach; x += GROUP_WIDTH * LANES) {
            InVector found = load_anywhere(&tile, above, left + x, false);
            found = extreme(found, load_anywhere(&tile, below, left + x, false));
            NO_UNROLL for (int tap = 0; tap < taps; tap++) found = extreme(found, line_at(earlier, x + tap));
            line[x / LANES] = found;
        }
        GROUP_BARRIER(CLK_LOCAL_MEM_FENCE);
    }
    for (int x = own; x < width; x += GROUP_WIDTH * LANES) {
        store_samples_anywhere(&tile, first + x, y, lines[radius % 2 * pitch + x / LANES]);
    }
    close_tile(&tile, tally);
}
