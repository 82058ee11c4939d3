// Crops, selections, flips, rotations and reslicing. Target pixel (x, y) is source sample `x strides.x + y strides.y`.

INLINE void copy_end_of_row(Tile* tile, global const IN* start, int stride, int x, int y) {
    Lanes(IN) pixels = {(InVector)(start[(tile->target_width - 1) * stride])};
    EDGE_LOOP for (int lane = 0; lane < LANES - 1; lane++) {
        if (x + lane + 1 >= tile->target_width) break;
        pixels.lane[lane] = start[(x + lane) * stride];
    }
    store_samples(tile, x, y, pixels.vector, false);
}

KERNEL rearrange(TILE_PARAMETERS, int2 strides) {
    OPEN_TILE(tile);
    FOR_EACH_BLOCK(tile, x, y) {
        for (int row = y; row < min(y + ROWS, tile.target_height); row++) {
            global const IN* start = tile.source + row * strides.y;
            if (x + LANES <= tile.target_width) {
                Lanes(IN) pixels;
                UNROLL for (int lane = 0; lane < LANES; lane++) pixels.lane[lane] = start[(x + lane) * strides.x];
                store_samples(&tile, x, row, pixels.vector, true);
            } else {
                copy_end_of_row(&tile, start, strides.x, x, row);
            }
        }
    }
    close_tile(&tile, tally);
}
