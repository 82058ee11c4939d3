// A weight is 2 to the power of -(distance + (difference `per_value`)^2). Summing differences from the centre keeps a
// flat image flat, at any level.

INLINE Floats exponent(Floats scaled_difference, float distance) {
    return scaled_difference * scaled_difference + distance;
}

#ifndef PAIRS_ONCE

// `reaches` has half the width of each of the disk's rows, from the middle one outwards. `distances` has one for each
// pixel of the lower half of its square, row by row.
typedef struct {
    global const int* reaches;
    global const float* distances;
    int radius;
    float per_value;
} Bilateral;

INLINE void bilateral_block(Tile* tile, int x, int y, bool whole, Bilateral filter) {
    int source_x = x + tile->shift_x, source_y = y + tile->shift_y;
    Floats centre = to_floats(load_anywhere(tile, source_row(tile, source_y), source_x, whole));
    Floats sum = 0.0f, total = 0.0f;
    for (int dy = -filter.radius; dy <= filter.radius; dy++) {
        global const IN* row = source_row(tile, source_y + dy);
        global const float* distances = filter.distances + abs(dy) * (2 * filter.radius + 1) + filter.radius;
        int reach = filter.reaches[abs(dy)];
        FOR_EACH_SHIFT(tile, row, source_x, reach, whole, value) {
            Floats difference = to_floats(value) - centre;
            Floats weight = fall_off(exponent(difference * filter.per_value, distances[dx]));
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
// Each has its values times `per_value`, then its sums and its totals, `pitch` apart.

#define AT(pointer) ((global StoredFloats*)(pointer))
#define EACH UNROLL for (int i = 0; i < ABREAST; i++)

typedef struct {
    global float* first;
    int pitch, length;
} Ring;

// The pixels that follow one in its disk: how much further round the ring each lies, and its distance.
typedef struct {
    global const int* steps;
    global const float* distances;
    int count;
} Partners;

INLINE int round_the_ring(Ring ring, int place) { return place < ring.length ? place : place - ring.length; }

// Every pair with an earlier pixel has been added by now, so these complete the mean differences.
INLINE void add_pairs(Ring ring, int place, Partners partners, Floats means[ABREAST]) {
    global float *own = ring.first + place, *other = ring.first + round_the_ring(ring, place + partners.steps[0]);
    Floats centres[ABREAST], sums[ABREAST], totals[ABREAST], differences[ABREAST];
    EACH centres[i] = AT(own)[i], sums[i] = 0.0f, totals[i] = PEAK, differences[i] = AT(other)[i] - centres[i];
    NO_UNROLL for (int partner = 0; partner < partners.count; partner++) {
        EACH {
            Floats weight = fall_off_from_peak(exponent(differences[i], partners.distances[partner]));
            sums[i] += weight * differences[i], totals[i] += weight;
            AT(other + ring.pitch)[i] -= weight * differences[i], AT(other + 2 * ring.pitch)[i] += weight;
        }
        // Loading a turn ahead shortens the wait for each weight.
        other = ring.first + round_the_ring(ring, place + partners.steps[min(partner + 1, partners.count - 1)]);
        EACH differences[i] = AT(other)[i] - centres[i];
    }
    EACH means[i] = (sums[i] + AT(own + ring.pitch)[i]) / (totals[i] + AT(own + 2 * ring.pitch)[i]);
}

INLINE Floats pixels_at(const Tile* tile, int x, int y) {
    return to_floats(load_anywhere(tile, source_row(tile, y + tile->shift_y), x + tile->shift_x, false));
}

// Far below this limit, neighbouring floats already differ by too much to have a weight.
INLINE Floats scaled(Floats values, float per_value) {
    return LESSER(GREATER(values * per_value, (Floats)(-1e18f)), (Floats)(1e18f));
}

// `strip` is its height, the margin beside it whose pixels pair with its own, its rows' pitch and the partners' count.
KERNEL bilateral(TILE_PARAMETERS, global const int* restrict steps, global const float* restrict distances, int radius,
                 float per_value, int4 strip, global float* restrict rings) {
    OPEN_TILE(tile);
    int top = get_group_id(1) * strip.x, end = min(top + strip.x, tile.target_height), margin = strip.y;
    Partners partners = {steps, distances, strip.w};
    Ring ring = {rings, strip.z, (radius + 1) * 3 * strip.z};
    ring.first += get_group_id(1) * ring.length;
    for (int place = 0; place < ring.length; place += LANES) *AT(ring.first + place) = 0.0f;

    int row = 2 * margin;
    for (int y = top - 2 * radius; y < end; y++) {
        global float* entering = ring.first + row;
        row = round_the_ring(ring, row + 3 * ring.pitch);
        // The disk's last row has only its middle pixel, so that row can enter as it is needed.
        for (int x = -margin; x < tile.target_width + radius; x += ABREAST * LANES) {
            EACH AT(entering + x)[i] = scaled(pixels_at(&tile, x + i * LANES, y + radius), per_value);
            EACH AT(entering + ring.pitch + x)[i] = AT(entering + 2 * ring.pitch + x)[i] = 0.0f;
            if (y < top - radius) continue;
            Floats means[ABREAST];
            add_pairs(ring, row + x, partners, means);
            EACH if (y >= top && x + i * LANES >= 0) {
                // The whole reciprocal overflows at the largest ranges.
                Floats mean = pixels_at(&tile, x + i * LANES, y) + 2.0f * means[i] * (0.5f / per_value);
                store_floats_anywhere(&tile, x + i * LANES, y, mean);
            }
        }
    }
    close_tile(&tile, tally);
}

#endif
