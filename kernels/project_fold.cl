// Projections that take in one page after another: GREATEST, LEAST, SUM, DEVIATION or SHARPEST. projection.rs defines
// each. Missing values are left out.
//
// A CPU takes ABREAST vectors side by side, so that it reads whole cache lines of each page.

typedef struct {
    int count;
    int2 strides;  // from one page to the next, in the source and in the second source
    bool divides;  // a sum becomes a mean
#ifdef SECOND
    global const SECOND* second;
    int second_pitch;
#endif
} Pages;

#ifdef IN_MOST
#define IS_PRESENT(value) (Ints)(-1)
#else
#define IS_PRESENT is_present
#endif

#define EACH UNROLL for (int i = 0; i < vectors; i++)
#define FOR_EACH_PAGE LIGHT_PAGE_LOOP for (int page = 0; page < pages.count; page++)
#define PIXELS load(tile, row + page * pages.strides.x, x + tile->shift_x + i * LANES, whole || can_overrun(tile, y))

#if defined(GREATEST) || defined(LEAST)

#ifdef GREATEST
#define PICK GREATER
#define WORST(least, most) (least)
#else
#define PICK LESSER
#define WORST(least, most) (most)
#endif

INLINE void project_block(int vectors, Tile* tile, global const IN* row, int x, int y, bool whole, Pages pages) {
    InVector found[ABREAST];
#ifdef IN_MOST
    EACH found[i] = (InVector)(WORST(IN_LEAST, IN_MOST));
    FOR_EACH_PAGE EACH {
        InVector value = PIXELS;
        found[i] = PICK(found[i], value);
    }
#else
    EACH found[i] = WORST(-INFINITY, INFINITY);
    FOR_EACH_PAGE EACH {
        InVector value = PIXELS;
        found[i] = is_present(value) ? PICK(found[i], value) : found[i];
    }
    EACH found[i] = is_present(found[i]) ? found[i] : (Floats)(NAN);
#endif
    EACH store_samples(tile, x + i * LANES, y, found[i], whole);
}

#elif defined(SHARPEST)

INLINE void project_block(int vectors, Tile* tile, global const IN* row, int x, int y, bool whole, Pages pages) {
    global const SECOND* second_row = pages.second + y * pages.second_pitch;
    Floats found[ABREAST], best[ABREAST];
    EACH found[i] = NAN, best[i] = -INFINITY;
    FOR_EACH_PAGE EACH {
        Floats value = to_floats(PIXELS);
        Floats sharpness =
            load_second_at(second_row + page * pages.strides.y, x + i * LANES, tile->target_width, whole);
        Ints is_better = IS_PRESENT(value) & (sharpness > best[i]);
        found[i] = is_better ? value : found[i];
        best[i] = is_better ? sharpness : best[i];
    }
    EACH store_floats(tile, x + i * LANES, y, found[i], whole);
}

#else

// Kahan's sum, which stays good to the last digit over any number of pages.
typedef struct {
    Floats total, lost;
} Sum;

INLINE void add(Sum* sum, Floats value) {
    Floats term = value - sum->lost, total = sum->total + term;
    sum->lost = (total - sum->total) - term;
    sum->total = total;
}

INLINE void project_block(int vectors, Tile* tile, global const IN* row, int x, int y, bool whole, Pages pages) {
    Sum sums[ABREAST];
    Floats largest[ABREAST], found[ABREAST];
    Ints counts[ABREAST];
    EACH sums[i].total = sums[i].lost = largest[i] = 0.0f, counts[i] = 0;
    FOR_EACH_PAGE EACH {
        Floats value = to_floats(PIXELS);
        Ints is_there = IS_PRESENT(value);
        value = is_there ? value : (Floats)(0.0f);
        add(sums + i, value);
        counts[i] += is_there;
        largest[i] = GREATER(largest[i], fabs(value));
    }
#ifdef IN_MOST
    EACH counts[i] = pages.count;
#else
    // A true comparison is -1.
    EACH counts[i] = -counts[i];
#endif
#ifdef DEVIATION
    // The offsets from the mean are taken as parts of the largest value, so that their squares stay within f32.
    Floats per_value[ABREAST];
    EACH {
        found[i] = sums[i].total / to_floats(counts[i]);
        largest[i] = GREATER(largest[i], (Floats)(FLT_MIN));
        per_value[i] = 1.0f / largest[i];
        sums[i].total = sums[i].lost = 0.0f;
    }
    FOR_EACH_PAGE EACH {
        Floats value = to_floats(PIXELS), offset = (value - found[i]) * per_value[i];
        add(sums + i, IS_PRESENT(value) ? offset * offset : (Floats)(0.0f));
    }
    EACH found[i] = largest[i] * sqrt(sums[i].total / GREATER(to_floats(counts[i]) - 1.0f, (Floats)(1.0f)));
#else
    EACH found[i] = pages.divides ? sums[i].total / to_floats(counts[i]) : sums[i].total;
#endif
    EACH store_floats(tile, x + i * LANES, y, counts[i] > 0 ? found[i] : (Floats)(NAN), whole);
}

#endif

KERNEL project(TILE_PARAMETERS, int count, int2 strides, int divides SECOND_PARAMETERS) {
    OPEN_TILE(tile);
    Pages pages = {count, strides, divides};
#ifdef SECOND
    pages.second = SECOND_PAGE, pages.second_pitch = second_layout.y;
#endif
    FOR_EACH_BLOCK(tile, x, y) {
        global const IN* row = source_row(&tile, y + tile.shift_y);
        if (ABREAST > 1 && is_whole(&tile, x, y, ABREAST * LANES, 1)) {
            project_block(ABREAST, &tile, row, x, y, true, pages);
            x += (ABREAST - 1) * LANES;
#if defined(SAME_TYPE) && (defined(GREATEST) || defined(LEAST))
        } else if (ABREAST > 1 && tile.target_width >= ABREAST * LANES) {
            // Nothing is clipped here, so it does no harm to give some pixels twice.
            project_block(ABREAST, &tile, row, tile.target_width - ABREAST * LANES, y, true, pages);
            x = tile.target_width;
#endif
#if !defined(ALIGNED_VECTORS) || defined(SECOND)
            // With padded rows one path does for all. A warp that took two would go through the pages twice.
        } else if (is_whole(&tile, x, y, LANES, 1)) {
            project_block(1, &tile, row, x, y, true, pages);
#endif
        } else {
            project_block(1, &tile, row, x, y, false, pages);
        }
    }
    close_tile(&tile, tally);
}
