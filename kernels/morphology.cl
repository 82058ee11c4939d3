// The least or, with DILATE, the greatest value of a square or, with DISK, of a disk.

#ifdef DILATE
INLINE InVector extreme(InVector a, InVector b) { return GREATER(a, b); }
#else
INLINE InVector extreme(InVector a, InVector b) { return LESSER(a, b); }
#endif

#ifdef DISK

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

KERNEL morphology(TILE_PARAMETERS, int radius, global const int* restrict reaches) {
    Disk disk = {reaches, radius};
    WALK_WINDOWS(radius, disk_block, disk);
}

#else

// As in separable.cl, a row of work-items first goes down the columns into ROWS lines, and then along those.

typedef InVector IN_A_ROW LineVector;

// The rows that all of a block's windows share are read once, and the others extend that above and below.
INLINE void go_down(const Tile* tile, int x, int y, int radius, bool whole, InVector found[ROWS]) {
#define ROW(offset) load(tile, source_row(tile, y + (offset)), x, whole)
    if (2 * radius + 1 < ROWS) {
        UNROLL for (int row = 0; row < ROWS; row++) found[row] = ROW(row - radius);
        for (int dy = 1 - radius; dy <= radius; dy++) {
            UNROLL for (int row = 0; row < ROWS; row++) found[row] = extreme(found[row], ROW(row + dy));
        }
        return;
    }
    InVector shared = ROW(radius);
    TAP_LOOP for (int dy = ROWS - 1 - radius; dy < radius; dy++) shared = extreme(shared, ROW(dy));
    found[ROWS - 1] = shared;
    UNROLL for (int row = ROWS - 2; row >= 0; row--) found[row] = extreme(found[row + 1], ROW(row - radius));
    UNROLL for (int row = 1; row < ROWS; row++) {
        shared = extreme(shared, ROW(row + radius));
        found[row] = extreme(found[row], shared);
    }
}

INLINE InVector line_vector(local const IN* first) {
#ifdef ALIGNED_VECTORS
    return VECTOR(vload)(0, first);
#else
    return *(local const LineVector*)first;
#endif
}

KERNEL morphology(TILE_PARAMETERS, int radius, local InVector* all_lines, int line_length) {
    OPEN_TILE(tile);
    local IN* lines = (local IN*)all_lines;
    int margin = (radius + LANES - 1) / LANES * LANES, width = line_length - 2 * margin;
    int first = get_group_id(0) * width, end = min(first + width, tile.target_width), y = get_group_id(1) * ROWS;
    InVector found[ROWS];

    for (int x = first - margin + get_local_id(0) * LANES; x < end + margin; x += GROUP_WIDTH * LANES) {
        int source_x = x + tile.shift_x;
        if (source_x >= 0 && source_x + LANES <= tile.source_width) {
            go_down(&tile, source_x, y + tile.shift_y, radius, true, found);
        } else {
            go_down(&tile, source_x, y + tile.shift_y, radius, false, found);
        }
        UNROLL for (int row = 0; row < ROWS; row++) *(local InVector*)(lines + row * line_length + x - first + margin) = found[row];
    }
    GROUP_BARRIER(CLK_LOCAL_MEM_FENCE);
    for (int x = first + get_local_id(0) * LANES; x < end; x += GROUP_WIDTH * LANES) {
        local const IN* middle = lines + x - first + margin;
        UNROLL for (int row = 0; row < ROWS; row++) found[row] = line_vector(middle + row * line_length - radius);
        TAP_LOOP for (int dx = 1 - radius; dx <= radius; dx++) {
            UNROLL for (int row = 0; row < ROWS; row++) found[row] = extreme(found[row], line_vector(middle + row * line_length + dx));
        }
        if (is_whole(&tile, x, y, LANES, ROWS)) {
            UNROLL for (int row = 0; row < ROWS; row++) store_samples(&tile, x, y + row, found[row], true);
        } else {
            UNROLL for (int row = 0; row < ROWS; row++) store_samples(&tile, x, y + row, found[row], false);
        }
    }
    close_tile(&tile, tally);
}

#endif
