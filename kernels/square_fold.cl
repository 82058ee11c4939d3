// The mean, the least or the greatest value of a square, at a cost that hardly grows with its side.
//
// As in separable.cl, a row of work-items first goes down the columns into ROWS lines, and then along those.
// Neighbouring windows share the part that they have in common. Nothing is ever subtracted, so sums cannot drift.

#ifdef MEAN
#define VALUE float
#define FOLD(a, b) ((a) + (b))
#elif defined(DILATE)
#define VALUE IN
#define FOLD GREATER
#else
#define VALUE IN
#define FOLD LESSER
#endif

typedef VECTOR(VALUE) Values;

#define EACH UNROLL for (int i = 0; i < TOGETHER; i++)

INLINE Values fold(Values a, Values b) { return FOLD(a, b); }

INLINE void store_fold(Tile* tile, int x, int y, Values values, float per_pixel, bool whole) {
#ifdef MEAN
    store_floats(tile, x, y, values * per_pixel, whole);
#else
    store_samples(tile, x, y, values, whole);
#endif
}

// Fills `count` lines at a time, which is at most the window's side. `pitch` counts vectors.
INLINE void go_down_by(int count, const Tile* tile, int x, int y, int radius, bool whole, local Values* lines,
                       int pitch) {
#define ROW(offset) VECTOR(JOIN(convert_, VALUE))(load(tile, source_row(tile, y + (offset)), x, whole))
    NO_UNROLL for (int done = 0; done < ROWS; done += count, y += count, lines += count * pitch) {
        Values found[ROWS], shared = ROW(radius);
        TAP_LOOP for (int dy = count - 1 - radius; dy < radius; dy++) shared = fold(shared, ROW(dy));
        found[count - 1] = shared;
        UNROLL for (int row = count - 2; row >= 0; row--) found[row] = fold(found[row + 1], ROW(row - radius));
        lines[0] = found[0];
        UNROLL for (int row = 1; row < count; row++) {
            shared = row == 1 ? ROW(row + radius) : fold(shared, ROW(row + radius));
            lines[row * pitch] = fold(found[row], shared);
        }
    }
}

INLINE void go_down(const Tile* tile, int x, int y, int radius, bool whole, local Values* lines, int pitch) {
    if (2 * radius >= ROWS) {
        go_down_by(ROWS, tile, x, y, radius, whole, lines, pitch);
    } else if (whole && 4 * radius >= ROWS) {
        go_down_by(ROWS / 2, tile, x, y, radius, whole, lines, pitch);
    } else {
        go_down_by(2, tile, x, y, radius, whole, lines, pitch);
    }
}

#ifdef ALIGNED_VECTORS

#define END(index) ends[(index) / LANES].lane[(index) % LANES]

// For a radius below LANES.
INLINE Values fold_near(local const Values* middle, int radius) {
    Lanes(VALUE) ends[3] = {{middle[-1]}, {middle[0]}, {middle[1]}}, found;
    UNROLL for (int lane = 0; lane < LANES; lane++) {
        found.lane[lane] = END(LANES + lane - radius);
        UNROLL for (int dx = 1 - radius; dx <= radius; dx++) {
            found.lane[lane] = FOLD(found.lane[lane], END(LANES + lane + dx));
        }
    }
    return found.vector;
}

// `inner` is the fold of the vectors that every lane's window covers. Two more at either end complete them.
INLINE Values fold_ends(local const Values* middle, Values inner, int vectors, int rest) {
    Lanes(VALUE) ends[4] = {{middle[-vectors - 1]}, {middle[-vectors]}, {middle[vectors]}, {middle[vectors + 1]}};
    Lanes(VALUE) found;
    VALUE shared = FOLD(FOLD(inner.s0, inner.s1), FOLD(inner.s2, inner.s3));
    UNROLL for (int lane = 0; lane < LANES; lane++) {
        VALUE left = shared, right = END(2 * LANES);
        UNROLL for (int i = 2 * LANES - 1; i >= LANES + lane - rest; i--) left = FOLD(left, END(i));
        UNROLL for (int i = 1; i <= lane + rest; i++) right = FOLD(right, END(2 * LANES + i));
        found.lane[lane] = FOLD(left, right);
    }
    return found.vector;
}

INLINE void fold_far(Values found[TOGETHER], local const Values* middle, int pitch, int vectors, int rest) {
    EACH found[i] = middle[i * pitch + vectors - 1];
    NO_UNROLL for (int dx = 1 - vectors; dx < vectors - 1; dx += 2) {
        EACH found[i] = fold(found[i], fold(middle[i * pitch + dx], middle[i * pitch + dx + 1]));
    }
    EACH found[i] = fold_ends(middle + i * pitch, found[i], vectors, rest);
}

// A GPU reads whole vectors, of several lines at once. The radius is so many `vectors` and a constant `rest`.
INLINE void go_along_by(int vectors, int rest, Tile* tile, local Values* lines, int pitch, int first, int end, int top,
                        float per_pixel) {
    NO_UNROLL for (int x = first + get_local_id(0) * LANES; x < end; x += GROUP_WIDTH * LANES) {
        local const Values* middle = lines + (x - first) / LANES;
        NO_UNROLL for (int y = top; y < top + ROWS; y += TOGETHER, middle += TOGETHER * pitch) {
            Values found[TOGETHER];
            if (vectors == 0) {
                EACH found[i] = fold_near(middle + i * pitch, rest);
            } else {
                fold_far(found, middle, pitch, vectors, rest);
            }
            EACH store_fold(tile, x, y + i, found[i], per_pixel, false);
        }
    }
}

INLINE void go_along(Tile* tile, local Values* lines, local Values* spare, int pitch, int first, int end, int top,
                     int radius, float per_pixel) {
#define WITH_REST(rest) go_along_by(radius / LANES, rest, tile, lines, pitch, first, end, top, per_pixel)
    switch (radius % LANES) {
        case 0: WITH_REST(0); break;
        case 1: WITH_REST(1); break;
        case 2: WITH_REST(2); break;
        default: WITH_REST(3);
    }
}

#else

typedef Values IN_A_ROW LineVector;

// Folds into each of `found` so many more vectors, which start `stride` values apart.
INLINE void fold_more(Values found[TOGETHER], local const VALUE* first, int stride, int count) {
    NO_UNROLL for (int tap = 0; tap < count; tap++, first += stride) {
        EACH found[i] = fold(found[i], ((local const LineVector*)first)[i]);
    }
}

INLINE void fold_new(Values found[TOGETHER], local const VALUE* first, int stride, int count) {
    EACH found[i] = ((local const LineVector*)first)[i];
    fold_more(found, first + stride, stride, count - 1);
}

// A CPU slides vectors along the line. Under a wide window it first folds short runs, and then folds those.
INLINE void go_along_line(Tile* tile, local Values* line, local Values* spare, int first, int end, int y, int radius,
                          float per_pixel) {
    int side = 2 * radius + 1, run = side < 13 ? 1 : (int)sqrt((float)side);
    while (run > 1 && side % (run + 1) < side % run) run++;
    local const VALUE* singles = (local const VALUE*)line - radius;
    local const VALUE* runs = run > 1 ? (local const VALUE*)spare : singles;
    Values found[TOGETHER];
    for (int x = 0; run > 1 && x < end - first + 2 * radius; x += TOGETHER * LANES) {
        fold_new(found, singles + x, 1, run);
        EACH spare[x / LANES + i] = found[i];
    }
    for (int x = first; x < end; x += TOGETHER * LANES) {
        fold_new(found, runs + x - first, run, side / run);
        fold_more(found, singles + x - first + side - side % run, 1, side % run);
        if (x + TOGETHER * LANES <= end) {
            EACH store_fold(tile, x + i * LANES, y, found[i], per_pixel, true);
        } else {
            EACH store_fold(tile, x + i * LANES, y, found[i], per_pixel, false);
        }
    }
}

INLINE void go_along(Tile* tile, local Values* lines, local Values* spare, int pitch, int first, int end, int top,
                     int radius, float per_pixel) {
    NO_UNROLL for (int y = top; y < min(top + ROWS, tile->target_height); y++, lines += pitch) {
        go_along_line(tile, lines, spare, first, end, y, radius, per_pixel);
    }
}

#endif

// Each line has `width` values between two margins, and is `pitch` vectors from the next. A spare one follows them.
KERNEL square_fold(TILE_PARAMETERS, int radius, local Values* lines, int width, int margin, int pitch) {
    OPEN_TILE(tile);
    int first = get_group_id(0) * width, end = min(first + width, tile.target_width), y = get_group_id(1) * ROWS;
    NO_UNROLL for (int i = get_local_id(0); i * LANES < end - first + 2 * margin; i += GROUP_WIDTH) {
        int x = first - margin + i * LANES + tile.shift_x;
        if (x >= 0 && x + LANES <= tile.source_width) {
            go_down(&tile, x, y + tile.shift_y, radius, true, lines + i, pitch);
        } else {
            go_down(&tile, x, y + tile.shift_y, radius, false, lines + i, pitch);
        }
    }
    GROUP_BARRIER(CLK_LOCAL_MEM_FENCE);
    float per_pixel = 1.0f / ((2 * radius + 1) * (2 * radius + 1));
    go_along(&tile, lines + margin / LANES, lines + ROWS * pitch, pitch, first, end, y, radius, per_pixel);
    close_tile(&tile, tally);
}
