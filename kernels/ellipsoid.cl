// The least or, with DILATE, the greatest value of a disk or an ellipsoid, at a cost that grows with the number of its
// rows and not of its pixels.
//
// A group takes part of a row. Its line starts as the widest row. Before each next pair of rows joins it, it is
// narrowed by as much as those are narrower, so every row ends up folded over its own width.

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

// Each of the `pairs` is a page, the distance of two rows from its middle one, and how far those reach to either side.
// The widest come first. `pitch` counts vectors.
KERNEL ellipsoid(TILE_PARAMETERS, global const int4* restrict pairs, int pair_count, local InVector* lines, int width,
                 int pitch) {
    OPEN_TILE(tile);
    int first = get_group_id(0) * width, y = get_group_id(1), own = get_local_id(0) * LANES;
    width = min(width, tile.target_width - first);
    for (int index = 0; index < pair_count; index++) {
        local InVector *line = lines + index % 2 * pitch, *earlier = lines + (index + 1) % 2 * pitch;
        int4 pair = pairs[index];
        global const IN* above = source_row(&tile, y + tile.shift_y - pair.y) + tile.pages[pair.x];
        global const IN* below = source_row(&tile, y + tile.shift_y + pair.y) + tile.pages[pair.x];
        int reach = pair.z, left = first + tile.shift_x - reach;
        int taps = index ? 2 * (pairs[index - 1].z - reach) + 1 : 0;
        NO_UNROLL for (int x = own; x < width + 2 * reach; x += GROUP_WIDTH * LANES) {
            InVector found = load_anywhere(&tile, above, left + x, false);
            found = extreme(found, load_anywhere(&tile, below, left + x, false));
            NO_UNROLL for (int tap = 0; tap < taps; tap++) found = extreme(found, line_at(earlier, x + tap));
            line[x / LANES] = found;
        }
        GROUP_BARRIER(CLK_LOCAL_MEM_FENCE);
    }
    // The last pair is one pixel wide, so the line now holds the results.
    for (int x = own; x < width; x += GROUP_WIDTH * LANES) {
        store_samples_anywhere(&tile, first + x, y, lines[(pair_count - 1) % 2 * pitch + x / LANES]);
    }
    close_tile(&tile, tally);
}
