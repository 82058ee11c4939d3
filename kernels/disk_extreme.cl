// The least or, with DILATE, the greatest value of a disk.

#ifdef DILATE
INLINE InVector extreme(InVector a, InVector b) { return GREATER(a, b); }
#else
INLINE InVector extreme(InVector a, InVector b) { return LESSER(a, b); }
#endif

// `reaches` has half the width of each of the disk's rows, from the middle one outwards.
typedef struct {
    global const int* reaches;
    int radius;
} Disk;

INLINE void disk_block(Tile* tile, int x, int y, bool whole, Disk disk) {
    InVector found = load_anywhere(tile, source_row(tile, y + tile->shift_y), x + tile->shift_x, whole);
    for (int dy = -disk.radius; dy <= disk.radius; dy++) {
        global const IN* row = source_row(tile, y + tile->shift_y + dy);
        int reach = disk.reaches[abs(dy)];
        FOR_EACH_SHIFT(tile, row, x + tile->shift_x, reach, whole, value) found = extreme(found, value);
    }
    store_samples(tile, x, y, found, whole);
}

KERNEL disk_extreme(TILE_PARAMETERS, int radius, global const int* restrict reaches) {
    Disk disk = {reaches, radius};
    WALK_WINDOWS(radius, disk_block, disk);
}
