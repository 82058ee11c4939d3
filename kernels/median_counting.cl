// The median of a box of any size across pages.

struct Values {
    const Tile* tile;
    int x, y, radius;
    bool whole;
};

INLINE Ints count_below(const Values* box, Keys limit) {
    Ints count = 0;
    NO_UNROLL for (int page = 0; page < box->tile->page_count; page++) {
        NO_UNROLL for (int dy = -box->radius; dy <= box->radius; dy++) {
            global const IN* row = source_row(box->tile, box->y + dy) + box->tile->pages[page];
            FOR_EACH_SHIFT(box->tile, row, box->x, box->radius, box->whole, value) count += key_of(value) < limit;
        }
    }
    return -count;
}

INLINE void median_block(Tile* tile, int x, int y, bool whole, int radius) {
    Values box = {tile, x + tile->shift_x, y + tile->shift_y, radius, whole};
    int middle = tile->page_count * (2 * radius + 1) * (2 * radius + 1) / 2;
    store_floats(tile, x, y, value_of(key_of_rank(&box, (Ints)(middle), IN_BITS)), whole);
}

KERNEL median(TILE_PARAMETERS, int radius) { WALK_WINDOWS(radius, median_block, radius); }
