// Keeps each pixel, or takes that of the second source. remove_outliers.rs decides with the same operations.
// `limit` is the level of no variance, the least height over that, and one over the squared limit for a height of 1.

INLINE Ints stands_out(Floats height, Floats neighbour, Floats level, Floats spread, float4 limit) {
    neighbour = GREATER(neighbour, (Floats)(0.0f));
    Floats excess = height - (neighbour + neighbour + neighbour);
    Ints passes_noise = excess * limit.s2 * fabs(excess) > GREATER(level - limit.s0, (Floats)(limit.s1));
    return passes_noise & (excess > 2.0f * spread);
}

// The two least and the two greatest of some pixels.
typedef struct {
    InVector least, low, high, greatest;
} Ends;

INLINE Ends ends_of_four(InVector a, InVector b, InVector c, InVector d) {
    InVector first_low = LESSER(a, b), first_high = GREATER(a, b), second_low = LESSER(c, d), second_high = GREATER(c, d);
    InVector one = GREATER(first_low, second_low), other = LESSER(first_high, second_high);
    Ends ends = {LESSER(first_low, second_low), LESSER(one, other), GREATER(one, other), GREATER(first_high, second_high)};
    return ends;
}

INLINE Floats cleaned(InVector rows[][SIDE], Floats median, float4 limit) {
    Ends corners = ends_of_four(rows[0][0], rows[0][4], rows[4][0], rows[4][4]);
    Ends before = ends_of_four(rows[1][1], rows[1][2], rows[1][3], rows[2][1]);
    Ends after = ends_of_four(rows[2][3], rows[3][1], rows[3][2], rows[3][3]);
    InVector greater_least = GREATER(before.least, after.least), lesser_low = LESSER(before.low, after.low);
    InVector lesser_greatest = LESSER(before.greatest, after.greatest), greater_high = GREATER(before.high, after.high);
    Floats low = to_floats(LESSER(greater_least, lesser_low));
    Floats high = to_floats(GREATER(lesser_greatest, greater_high));
    Floats own = to_floats(rows[2][2]);
    Floats background = 0.5f * to_floats(corners.low) + 0.5f * to_floats(corners.high);
    Floats level = high + 0.25f * GREATER(own - high, (Floats)(0.0f));
    Ints is_hot = stands_out(own - background, high - background, level, high - low, limit);
    Ints is_dead = stands_out(background - own, background - low, level, high - low, limit);
    return (is_hot | is_dead) ? median : own;
}

INLINE void outliers_block(Tile* tile, int x, int y, bool whole, float4 limit, global const SECOND* medians, int4 layout) {
    InVector rows[ROWS + 2 * RADIUS][SIDE];
    UNROLL for (int row = 0; row < ROWS + 2 * RADIUS; row++) {
        load_window(tile, x, y, row - RADIUS, whole, rows[row]);
        int top = row - 2 * RADIUS;
        if (top >= 0) {
            Floats median = load_second_at(medians + min(y + top, layout.w - 1) * layout.y, x, layout.z, whole);
            store_floats(tile, x, y + top, cleaned(rows + top, median, limit), whole);
        }
    }
}

KERNEL outliers(TILE_PARAMETERS, float4 limit SECOND_PARAMETERS) {
    OPEN_TILE(tile);
    FOR_EACH_BLOCK(tile, x, y) {
        if (block_is_whole(&tile, x, y)) {
            outliers_block(&tile, x, y, true, limit, SECOND_PAGE, second_layout);
        } else {
            outliers_block(&tile, x, y, false, limit, SECOND_PAGE, second_layout);
        }
    }
    close_tile(&tile, tally);
}
