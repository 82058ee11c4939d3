// The median of a small box over so many PAGES, in registers: its rows are sorted, and then merged as far as it takes.

INLINE void median_block(Tile* tile, int x, int y, bool whole) {
    InVector runs[PAGES * SIDE][SIDE], found[1];
    UNROLL for (int page = 0; page < PAGES; page++) {
        Tile near = *tile;
        near.source += tile->pages[page];
        UNROLL for (int row = 0; row < SIDE; row++) sort_row(&near, x, y + row - RADIUS, whole, runs[page * SIDE + row]);
    }
    MERGE_TO_MIDDLE
    store_samples(tile, x, y, found[0], whole);
}

STENCIL_KERNEL(median, median_block)
