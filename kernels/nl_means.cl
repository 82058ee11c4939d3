// A weight is 2 to the power of minus the sum, over a patch of radius PATCH, of (difference `per_value`)^2.
// The rows of a block share the sums along their patches' rows.

typedef struct {
    int search;
    float per_value;
} Means;

INLINE Floats along_patch(const Tile* tile, int x, int y, int2 offset, bool whole, Means filter) {
#ifdef RELOADS_PATCHES
    // This adds 0, which the compiler cannot know. It would otherwise keep all of the block's own patches, and their
    // addresses, through the whole search, and those are more than the registers hold.
    x += (offset.x + filter.search) >> 16;
#endif
    global const IN* other_row = source_row(tile, y + offset.y);
    global const IN* own_row = source_row(tile, y);
    Floats sum = 0.0f;
    UNROLL for (int dx = -PATCH; dx <= PATCH; dx++) {
        Floats own = to_floats(load_anywhere(tile, own_row, x + dx, whole));
        Floats scaled = (own - to_floats(load_anywhere(tile, other_row, x + offset.x + dx, whole))) * filter.per_value;
        sum += scaled * scaled;
    }
    return sum;
}

INLINE void nl_means_block(Tile* tile, int x, int y, bool whole, Means filter) {
    int source_x = x + tile->shift_x, source_y = y + tile->shift_y;
    Floats centres[ROWS], sums[ROWS], totals[ROWS];
    EDGE_LOOP for (int row = 0; row < ROWS; row++) {
        centres[row] = to_floats(load_anywhere(tile, source_row(tile, source_y + row), source_x, whole));
        sums[row] = totals[row] = 0.0f;
    }
    int2 offset;
    NO_UNROLL for (offset.y = -filter.search; offset.y <= filter.search; offset.y++) {
        NO_UNROLL for (offset.x = -filter.search; offset.x <= filter.search; offset.x++) {
            Floats lines[ROWS + 2 * PATCH];
            EDGE_LOOP for (int line = 0; line < ROWS + 2 * PATCH; line++) {
                lines[line] = along_patch(tile, source_x, source_y + line - PATCH, offset, whole, filter);
            }
            EDGE_LOOP for (int row = 0; row < ROWS; row++) {
                global const IN* other_row = source_row(tile, source_y + row + offset.y);
                Floats distance = lines[row];
                UNROLL for (int line = 1; line <= 2 * PATCH; line++) distance += lines[row + line];
                Floats weight = fall_off(distance);
                Floats other = to_floats(load_anywhere(tile, other_row, source_x + offset.x, whole));
                sums[row] += weight * (other - centres[row]);
                totals[row] += weight;
            }
        }
    }
    EDGE_LOOP for (int row = 0; row < ROWS; row++) {
        store_floats(tile, x, y + row, centres[row] + sums[row] / totals[row], whole);
    }
}

KERNEL nl_means(TILE_PARAMETERS, int search, float per_value) {
    Means filter = {search, per_value};
    WALK_WINDOWS(PATCH + search, nl_means_block, filter);
}
