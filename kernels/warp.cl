// Turns a page by any angle. It sees missing pixels. turn.rs defines it.
// A pixel lies in the input at the sum of its entries in `columns` and `rows`: whole pixels, and then 65,536ths.
// `page` is where the source starts in the input, and the input's size.

INLINE float4 cubic_weights(float fraction) {
    float rest = 1.0f - fraction;
    return (float4)(-0.5f * fraction * rest * rest, 1.0f + fraction * fraction * (1.5f * fraction - 2.5f),
                    1.0f + rest * rest * (1.5f * rest - 2.5f), -0.5f * rest * fraction * fraction);
}

// A missing pixel counts as the nearest one.
INLINE float sum_along_row(const Tile* tile, int left, int y, float4 weights, float nearest) {
    global const IN* row = source_row(tile, y);
    float differences[4];
    UNROLL for (int i = 0; i < 4; i++) {
        float value = row[clamp(left + i, 0, tile->source_width - 1)];
        differences[i] = fabs(value) <= FLT_MAX ? value - nearest : 0.0f;
    }
    return weights.s0 * differences[0] + weights.s1 * differences[1] + weights.s2 * differences[2] + weights.s3 * differences[3];
}

INLINE float turned(const Tile* tile, int4 place, int4 page, int repeats_edge) {
    int x = place.x + (place.z >> 16), y = place.y + (place.w >> 16);
    int parts_x = place.z & 0xffff, parts_y = place.w & 0xffff;
    int nearest_x = x + (parts_x >> 15), nearest_y = y + (parts_y >> 15);
    bool is_inside = (uint)nearest_x < (uint)page.z && (uint)nearest_y < (uint)page.w;
    float nearest = source_row(tile, nearest_y - page.y)[clamp(nearest_x - page.x, 0, tile->source_width - 1)];
    if (!(fabs(nearest) <= FLT_MAX) || !(is_inside || repeats_edge)) return NAN;

    int left = x - 1 - page.x, top = y - 1 - page.y;
    float4 down = cubic_weights(parts_y * (1.0f / 65536.0f));
    float4 across = cubic_weights(parts_x * (1.0f / 65536.0f));
    float sum = down.s0 * sum_along_row(tile, left, top, across, nearest);
    sum += down.s1 * sum_along_row(tile, left, top + 1, across, nearest);
    sum += down.s2 * sum_along_row(tile, left, top + 2, across, nearest);
    sum += down.s3 * sum_along_row(tile, left, top + 3, across, nearest);
    return nearest + sum;
}

KERNEL turn(TILE_PARAMETERS, global const int4* restrict columns, global const int4* restrict rows, int4 page,
            int repeats_edge) {
    OPEN_TILE(tile);
    FOR_EACH_BLOCK(tile, x, top) {
        for (int y = top; y < min(top + ROWS, tile.target_height); y++) {
            Lanes(float) values;
            EDGE_LOOP for (int lane = 0; lane < LANES; lane++) {
                int4 place = columns[min(x + lane, tile.target_width - 1)] + rows[y];
                values.lane[lane] = turned(&tile, place, page, repeats_edge);
            }
            store_floats_anywhere(&tile, x, y, values.vector);
        }
    }
    close_tile(&tile, tally);
}
