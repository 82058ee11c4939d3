// Crops, selections, flips, rotations and reslicing. Target pixel (x, y) is source sample `x strides.x + y strides.y`.

KERNEL rearrange(TILE_PARAMETERS, int2 strides) {
    OPEN_TILE(tile);
    FOR_EACH_BLOCK(tile, x, y) {
        for (int row = y; row < min(y + ROWS, tile.target_height); row++) {
            global const IN* start = tile.source + row * strides.y;
            Lanes(IN) pixels;
            if (x + LANES <= tile.target_width) {
                UNROLL for (int lane = 0; lane < LANES; lane++) pixels.lane[lane] = start[(x + lane) * strides.x];
                store_samples(&tile, x, row, pixels.vector, true);
            } else {
                EDGE_LOOP for (int lane = 0; lane < LANES; lane++) {
                    pixels.lane[lane] = start[min(x + lane, tile.target_width - 1) * strides.x];
                }
                store_samples(&tile, x, row, pixels.vector, false);
            }
        }
    }
    close_tile(&tile, tally);
}
