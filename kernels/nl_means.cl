// A weight is 2 to the power of minus the sum, over the patch, of (difference `per_value`)^2.
// The rows of a block share the sums along their patches' rows.

typedef struct {
    int patch, search;
    float per_value;
} Means;

INLINE Floats along_patch(const Tile* tile, int x, int y, int2 offset, bool whole, Means filter) {
    global const IN* other_row = source_row(tile, y + offset.y);
    InVector other = load_anywhere(tile, other_row, x + offset.x - filter.patch - 1, whole);
    global const IN* own_row = source_row(tile, y);
    Floats sum = 0.0f;
    FOR_EACH_SHIFT(tile, own_row, x, filter.patch, whole, own) {
        other = slide(tile, other_row, x + offset.x + dx, whole, other);
        Floats scaled = (to_floats(own) - to_floats(other)) * filter.per_value;
        sum += scaled * scaled;
    }
    return sum;
}

INLINE void nl_means_block(Tile* tile, int x, int y, bool whole, Means filter) {
    int source_x = x + tile->shift_x, source_y = y + tile->shift_y;
    Floats centres[ROWS], sums[ROWS], totals[ROWS];
    UNROLL for (int row = 0; row < ROWS; row++) {
        centres[row] = to_floats(load_anywhere(tile, source_row(tile, source_y + row), source_x, whole));
        sums[row] = totals[row] = 0.0f;
    }
    int2 offset;
    for (offset.y = -filter.search; offset.y <= filter.search; offset.y++) {
        for (offset.x = -filter.search; offset.x <= filter.search; offset.x++) {
            Floats distances[ROWS];
            UNROLL for (int row = 0; row < ROWS; row++) distances[row] = 0.0f;
            for (int line = -filter.patch; line < ROWS + filter.patch; line++) {
                Floats sum = along_patch(tile, source_x, source_y + line, offset, whole, filter);
                UNROLL for (int row = 0; row < ROWS; row++) {
                    if (line >= row - filter.patch && line <= row + filter.patch) distances[row] += sum;
                }
            }
            UNROLL for (int row = 0; row < ROWS; row++) {
                global const IN* other_row = source_row(tile, source_y + row + offset.y);
                Floats weight = fall_off(distances[row]);
                sums[row] += weight * (to_floats(load_anywhere(tile, other_row, source_x + offset.x, whole)) - centres[row]);
                totals[row] += weight;
            }
        }
    }
    UNROLL for (int row = 0; row < ROWS; row++) store_floats(tile, x, y + row, centres[row] + sums[row] / totals[row], whole);
}

KERNEL nl_means(TILE_PARAMETERS, int patch, int search, float per_value) {
    Means filter = {patch, search, per_value};
    WALK_WINDOWS(patch + search, nl_means_block, filter);
}
