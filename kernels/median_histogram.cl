// The median of a large square of integers on a CPU. A window snakes down and up the columns of a band of rows,
// so each pixel costs one side of the square, and its histogram stays in the cache.

#define LEVELS (1 << IN_BITS)
#define FINE_BITS 4

typedef struct {
    global ushort* fine;
    // Each of these counts 2^FINE_BITS levels.
    global ushort* coarse;
    // The coarse bin of the last median, and how many of the window's pixels are below it.
    int bin, below;
} Histogram;

INLINE void count(Histogram* histogram, IN value, int change) {
    int level = value - IN_LEAST;
    histogram->fine[level] += change;
    histogram->coarse[level >> FINE_BITS] += change;
    histogram->below += level >> FINE_BITS < histogram->bin ? change : 0;
}

INLINE IN find(Histogram* histogram, int rank) {
    while (histogram->below > rank) histogram->below -= histogram->coarse[--histogram->bin];
    while (histogram->below + histogram->coarse[histogram->bin] <= rank) {
        histogram->below += histogram->coarse[histogram->bin++];
    }
    int first = histogram->bin << FINE_BITS, level = first, reached = histogram->below;
    UNROLL for (int i = 0; i < (1 << FINE_BITS) - 1; i++) {
        reached += histogram->fine[first + i];
        level += reached <= rank;
    }
    return level + IN_LEAST;
}

INLINE void store_one(Tile* tile, int x, int y, int value) {
#ifdef OUT_MOST
    int held = clamp(value, OUT_LEAST, OUT_MOST);
    if (held != value) tile->clipped.s0 -= 1;
    value = held;
#endif
    tile->target[y * tile->target_pitch + x] = value;
}

KERNEL median(TILE_PARAMETERS, int radius, global ushort* restrict histograms) {
    OPEN_TILE(tile);
    const int length = LEVELS + (LEVELS >> FINE_BITS), last_column = tile.source_width - 1;
    global ushort* own = histograms + get_group_id(1) * length;
    for (int i = 0; i < length; i++) own[i] = 0;
    Histogram histogram = {own, own + LEVELS, 0, 0};

    int top = get_group_id(1) * ROWS, rows = min(ROWS, tile.target_height - top);
    int y = top + tile.shift_y, direction = 1;
    for (int dy = -radius; dy <= radius; dy++) {
        for (int dx = -radius; dx <= radius; dx++) {
            count(&histogram, source_row(&tile, y + dy)[clamp(tile.shift_x + dx, 0, last_column)], 1);
        }
    }
    for (int column = 0; column < tile.target_width; column++, direction = -direction) {
        int x = column + tile.shift_x;
        for (int done = 1;; done++, y += direction) {
            store_one(&tile, column, y - tile.shift_y, find(&histogram, 2 * radius * (radius + 1)));
            if (done == rows) break;
            global const IN* leaving = source_row(&tile, y - direction * radius);
            global const IN* entering = source_row(&tile, y + direction * (radius + 1));
            TAP_LOOP for (int dx = -radius; dx <= radius; dx++) {
                int at = min(max(x + dx, 0), last_column);
                count(&histogram, leaving[at], -1);
                count(&histogram, entering[at], 1);
            }
        }
        for (int dy = -radius; dy <= radius; dy++) {
            global const IN* row = source_row(&tile, y + dy);
            count(&histogram, row[max(x - radius, 0)], -1);
            count(&histogram, row[min(x + radius + 1, last_column)], 1);
        }
    }
    close_tile(&tile, tally);
}
