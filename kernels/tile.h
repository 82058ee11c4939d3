// What every built-in kernel shares: its tile, and vector loads and stores on it.
//
// The build options give IN and OUT (sample types), LANES (pixels in a vector), ROWS (rows in a block),
// GROUP_WIDTH and GROUP_HEIGHT, and for an integer OUT its limits OUT_LEAST and OUT_MOST.
// The schedule's header comes before this one.

typedef VECTOR(IN) InVector;
typedef VECTOR(OUT) OutVector;
typedef VECTOR(float) Floats;
typedef VECTOR(int) Ints;
typedef InVector IN_A_ROW StoredIn;
typedef OutVector IN_A_ROW StoredOut;
typedef Floats IN_A_ROW StoredFloats;

#define to_floats VECTOR(convert_float)

#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP_WIDTH, GROUP_HEIGHT, 1))) void

// A layout is (offset, pitch, width, height) of the first page. `shift` is the target's origin less the source's.
// The third dimension of a launch counts pages, which lie `page_strides` apart in the source and in the target.
#define TILE_PARAMETERS                                                                                       \
    global const IN* restrict source, int4 source_layout, global OUT* restrict target, int4 target_layout, \
        int2 shift, int2 page_strides, global uint* tally TABLE_PARAMETERS
#define PAGE ((int)get_global_id(2))

// With a PAGE_TABLE, a page of the target reads `page_count` pages of the source. Its row of the table has their
// offsets, and then its own.
#ifdef PAGE_TABLE
#define TABLE_PARAMETERS , global const int* restrict page_table, int page_count
#define OPEN_PAGES(tile) \
    tile.pages = page_table + PAGE * (page_count + 1), tile.page_count = page_count, tile.target += tile.pages[page_count]
#else
#define TABLE_PARAMETERS
#define OPEN_PAGES(tile)
#endif

typedef struct {
    global const IN* source;
    global OUT* target;
    int source_pitch, source_width, source_height;
    int target_pitch, target_width, target_height;
    int shift_x, shift_y;
    Ints clipped;  // -1 for each, as a true comparison is
#ifdef PAGE_TABLE
    global const int* pages;
    int page_count;
#endif
} Tile;

#define OPEN_TILE(tile)                                             \
    Tile tile = {source + source_layout.x + PAGE * page_strides.x, \
                 target + target_layout.x + PAGE * page_strides.y, \
                 source_layout.y, source_layout.z, source_layout.w, \
                 target_layout.y, target_layout.z, target_layout.w, \
                 shift.x, shift.y, (Ints)(0)};                    \
    OPEN_PAGES(tile)

// The tally counts finished groups, which exposes a driver that skips work, and clipped pixels.
// Groups spread over its slots so that they do not queue for one address.
INLINE global uint* count_group(global uint* tally) {
    global uint* slot = tally + ((uint)get_group_id(0) + 7 * (uint)get_group_id(1) + PAGE) % TALLY_SLOTS * TALLY_SLOT_LENGTH;
    if (get_local_id(0) == 0 && get_local_id(1) == 0) atomic_inc(slot);
    return slot;
}

INLINE void close_tile(const Tile* tile, global uint* tally) {
    global uint* slot = count_group(tally);
#ifdef OUT_MOST
    Lanes(int) clipped = {tile->clipped};
    int total = 0;
    UNROLL for (int lane = 0; lane < LANES; lane++) total -= clipped.lane[lane];
    if (total) atomic_add(slot + 1, total);
#endif
}

INLINE global const IN* source_row(const Tile* tile, int y) {
    return tile->source + clamp(y, 0, tile->source_height - 1) * tile->source_pitch;
}

// `whole` promises that the vector lies within the row. Callers pass a constant, which removes the other path.
INLINE InVector load(const Tile* tile, global const IN* row, int x, bool whole) {
    if (whole) return *(global const StoredIn*)(row + x);
    Lanes(IN) pixels;
#ifdef ALIGNED_VECTORS
    // One load, which may reach into the padding. A load for each lane would take registers from the whole kernel.
    int last = tile->source_width - 1;
    pixels.vector = *(global const StoredIn*)(row + clamp(x, 0, last & -LANES));
    UNROLL for (int i = 1; i < LANES; i++) {
        pixels.lane[i] = x < 0 || min(x, last & -LANES) + i > last ? pixels.lane[i - 1] : pixels.lane[i];
    }
    if (x > last) return (InVector)(pixels.lane[LANES - 1]);
#else
    if (x <= -LANES || x >= tile->source_width) return (InVector)(row[x < 0 ? 0 : tile->source_width - 1]);
    EDGE_LOOP for (int i = 0; i < LANES; i++) pixels.lane[i] = row[clamp(x + i, 0, tile->source_width - 1)];
#endif
    return pixels.vector;
}

// A kernel whose lanes never mix can ignore those past the end of a row. A whole vector can then be loaded there, which
// is far quicker on a CPU, as long as it stays within the buffer: in a GPU's padding, or in a CPU's next row.
INLINE bool can_overrun(const Tile* tile, int last_row) {
#ifdef ALIGNED_VECTORS
    return true;
#else
    return last_row + tile->shift_y + 1 < tile->source_height && tile->source_pitch >= LANES;
#endif
}

#ifdef SECOND
#define SECOND_PARAMETERS , global const SECOND* restrict second, int4 second_layout, int second_page_stride
#define SECOND_PAGE (second + second_layout.x + PAGE * second_page_stride)
typedef VECTOR(SECOND) IN_A_ROW StoredSecond;

INLINE Floats load_second_at(global const SECOND* row, int x, int width, bool whole) {
    if (whole) return to_floats(*(global const StoredSecond*)(row + x));
    Lanes(float) values;
    EDGE_LOOP for (int lane = 0; lane < LANES; lane++) values.lane[lane] = row[min(x + lane, width - 1)];
    return values.vector;
}
#else
#define SECOND_PARAMETERS
#endif

// NaN and infinity mean missing. Only the kernels that say so ever see them.
INLINE Ints is_present(Floats value) { return fabs(value) <= FLT_MAX; }

INLINE Ints lane_numbers(void) {
    Lanes(int) numbers;
    UNROLL for (int lane = 0; lane < LANES; lane++) numbers.lane[lane] = lane;
    return numbers.vector;
}

INLINE void store_out(Tile* tile, int x, int y, OutVector value, bool whole) {
    global OUT* first = tile->target + y * tile->target_pitch + x;
    if (whole) {
        *(global StoredOut*)first = value;
    } else if (y < tile->target_height) {
#ifdef ALIGNED_VECTORS
        // The padding takes the lanes that pass the row's end.
        if (x < tile->target_width) *(global StoredOut*)first = value;
#else
        Lanes(OUT) pixels = {value};
        EDGE_LOOP for (int lane = 0; lane < min(LANES, tile->target_width - x); lane++) first[lane] = pixels.lane[lane];
#endif
    }
}

// Rounds to nearest and saturates when OUT is an integer.
INLINE void store_floats(Tile* tile, int x, int y, Floats value, bool whole) {
#ifdef OUT_MOST
    // Adding 1.5 * 2^23 leaves the rounded value in the low bits; the rounding built-ins are far slower.
    const float rounder = 12582912.0f;
    Ints rounded = VECTOR(as_int)(value + rounder);
    Ints held = LESSER(GREATER(rounded, (Ints)(as_int(rounder) + OUT_LEAST)), (Ints)(as_int(rounder) + OUT_MOST));
    Ints clipped = held != rounded;
    if (!whole) clipped &= lane_numbers() + x < (y < tile->target_height ? tile->target_width : 0);
    tile->clipped += clipped;
    store_out(tile, x, y, VECTOR(JOIN(convert_, OUT))(held), whole);
#else
    store_out(tile, x, y, value, whole);
#endif
}

INLINE void store_samples(Tile* tile, int x, int y, InVector value, bool whole) {
#ifdef SAME_TYPE
    store_out(tile, x, y, value, whole);
#else
    store_floats(tile, x, y, to_floats(value), whole);
#endif
}

INLINE bool is_whole(const Tile* tile, int x, int y, int width, int height) {
    return x + width <= tile->target_width && y + height <= tile->target_height;
}

INLINE void store_floats_anywhere(Tile* tile, int x, int y, Floats value) {
    if (is_whole(tile, x, y, LANES, 1)) {
        store_floats(tile, x, y, value, true);
    } else {
        store_floats(tile, x, y, value, false);
    }
}

INLINE void store_samples_anywhere(Tile* tile, int x, int y, InVector value) {
    if (is_whole(tile, x, y, LANES, 1)) {
        store_samples(tile, x, y, value, true);
    } else {
        store_samples(tile, x, y, value, false);
    }
}
