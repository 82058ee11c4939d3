// Takes the dark from each pixel, and multiplies it by the gain. It sees missing pixels. calibrate.rs defines it.
// The second source is the dark, and the gain lies `gain_offset` after it.

INLINE void calibrate_block(Tile* tile, int x, int y, bool whole, global const SECOND* darks, int gain_offset) {
    Floats value = to_floats(load(tile, source_row(tile, y + tile->shift_y), x + tile->shift_x, whole));
    Floats dark = load_second_at(darks, x, tile->target_width, whole);
    Floats result = (value - dark) * load_second_at(darks + gain_offset, x, tile->target_width, whole);
    store_floats(tile, x, y, is_present(result) ? result : (Floats)(NAN), whole);
}

KERNEL calibrate(TILE_PARAMETERS, int gain_offset SECOND_PARAMETERS) {
    OPEN_TILE(tile);
    FOR_EACH_BLOCK(tile, x, y) {
        if (is_whole(&tile, x, y, LANES, 1)) {
            calibrate_block(&tile, x, y, true, SECOND_PAGE + y * second_layout.y, gain_offset);
        } else {
            calibrate_block(&tile, x, y, false, SECOND_PAGE + y * second_layout.y, gain_offset);
        }
    }
    close_tile(&tile, tally);
}
