// A weight is 2 to the power of -(distance + (difference `per_value`)^2). Summing differences from the centre keeps a
// flat image flat, at any level.
//
// `reaches` has half the width of each of the disk's rows, from the middle one outwards. `distances` has one for each
// pixel of the lower half of its square, row by row.

typedef struct {
    global const int* reaches;
    global const float* distances;
    int radius;
    float per_value;
} Bilateral;

INLINE Floats weigh(Floats difference, float distance, Bilateral filter) {
    Floats scaled = difference * filter.per_value;
    return fall_off(scaled * scaled + distance);
}

#ifdef ALIGNED_VECTORS

INLINE void bilateral_block(Tile* tile, int x, int y, bool whole, Bilateral filter) {
    int source_x = x + tile->shift_x, source_y = y + tile->shift_y;
    Floats centre = to_floats(load_anywhere(tile, source_row(tile, source_y), source_x, whole));
    Floats sum = 0.0f, total = 0.0f;
    for (int dy = -filter.radius; dy <= filter.radius; dy++) {
        global const IN* row = source_row(tile, source_y + dy);
        global const float* distances = filter.distances + abs(dy) * (2 * filter.radius + 1) + filter.radius;
        int reach = filter.reaches[abs(dy)];
        FOR_EACH_SHIFT(tile, row, source_x, reach, whole, value) {
            Floats difference = to_floats(value) - centre, weight = weigh(difference, distances[dx], filter);
            sum += weight * difference;
            total += weight;
        }
    }
    store_floats(tile, x, y, centre + sum / total, whole);
}

KERNEL bilateral(TILE_PARAMETERS, global const int* restrict reaches, global const float* restrict distances,
                 int radius, float per_value) {
    Bilateral filter = {reaches, distances, radius, per_value};
    WALK_WINDOWS(radius, bilateral_block, filter);
}

#else

// A CPU weighs each pair of pixels once, for both. It goes down a strip with a ring of the rows that are still open.
// Each has its values, sums and totals, `pitch` apart.

typedef Floats IN_A_ROW StoredFloats;
#define AT(pointer) ((global StoredFloats*)(pointer))

typedef struct {
    global float *first, *end;
    int pitch;
} Ring;

INLINE global float* next_row(Ring ring, global float* row) {
    return row + 3 * ring.pitch == ring.end ? ring.first : row + 3 * ring.pitch;
}

#define EACH UNROLL for (int i = 0; i < ABREAST; i++)

// Pairs each pixel of the row with those `dx` to its right, in the rows below. `own` takes the row's share.
INLINE void add_pairs(Ring ring, global float* row, global float* own, int width, int dx, Bilateral filter) {
    int first_dy = dx <= 0, last_dy = filter.reaches[abs(dx)], side = 2 * filter.radius + 1, pitch = ring.pitch;
    global float* first_other = first_dy ? next_row(ring, row) : row;
    // The rows below are written more often, so it is their vectors that are aligned.
    for (int x = min(dx, 0) & -LANES; x < width + max(dx, 0) && first_dy <= last_dy; x += ABREAST * LANES) {
        global StoredFloats *own_sums = AT(own + pitch + x - dx), *own_totals = AT(own + 2 * pitch + x - dx);
        Floats centres[ABREAST], sums[ABREAST], totals[ABREAST], differences[ABREAST], weights[ABREAST];
        EACH centres[i] = AT(row + x - dx)[i], sums[i] = own_sums[i], totals[i] = own_totals[i];
        global float* other = first_other;
        NO_UNROLL for (int dy = first_dy; dy <= last_dy; dy++, other = next_row(ring, other)) {
            EACH differences[i] = AT(other + x)[i] - centres[i];
            EACH weights[i] = weigh(differences[i], filter.distances[dy * side + filter.radius + dx], filter);
            EACH sums[i] += weights[i] * differences[i], totals[i] += weights[i];
            EACH AT(other + pitch + x)[i] -= weights[i] * differences[i];
            EACH AT(other + 2 * pitch + x)[i] += weights[i];
        }
        EACH own_sums[i] = sums[i], own_totals[i] = totals[i];
    }
}

// `strip` is its width and height, then the margin and the pitch of its rows.
KERNEL bilateral(TILE_PARAMETERS, global const int* restrict reaches, global const float* restrict distances,
                 int radius, float per_value, int4 strip, global float* restrict rings) {
    OPEN_TILE(tile);
    Bilateral filter = {reaches, distances, radius, per_value};
    int margin = strip.z, pitch = strip.w;
    int top = get_group_id(1) * strip.y, end = min(top + strip.y, tile.target_height);
    global float* own = rings + get_group_id(1) * (radius + 2) * 3 * pitch + margin;
    Ring ring = {own + 3 * pitch, own + (radius + 2) * 3 * pitch, pitch};
    for (int left = 0; left < tile.target_width; left += strip.x) {
        int width = min(strip.x, tile.target_width - left);
        global float* row = ring.first;
        for (int y = top - 2 * radius; y < end; y++) {
            global const IN* entering = source_row(&tile, y + radius + tile.shift_y);
            for (int x = -margin; x < width + margin; x += LANES) {
                *AT(row + x) = to_floats(load_anywhere(&tile, entering, left + tile.shift_x + x, false));
                *AT(row + pitch + x) = *AT(row + 2 * pitch + x) = *AT(own + pitch + x) = 0.0f;
                *AT(own + 2 * pitch + x) = 1.0f;
            }
            row = next_row(ring, row);
            if (y < top - radius) continue;
            for (int dx = -radius; dx <= radius; dx++) add_pairs(ring, row, own, width, dx, filter);
            for (int x = 0; x < width && y >= top; x += LANES) {
                Floats sum = *AT(row + pitch + x) + *AT(own + pitch + x);
                Floats mean = *AT(row + x) + sum / (*AT(row + 2 * pitch + x) + *AT(own + 2 * pitch + x));
                store_floats_anywhere(&tile, left + x, y, mean);
            }
        }
    }
    close_tile(&tile, tally);
}

#endif
