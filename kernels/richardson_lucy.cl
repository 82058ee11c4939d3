// What Richardson-Lucy does between its convolutions. `steps/richardson_lucy/reference.rs` is the definition.
//
// All the volumes but the weights have the grid's layout. The data have the pedestal added, and are negative outside the image.

typedef struct {
    int kind;
    float pedestal, relaxation;
    // The one that made the latest guess, and the one for the next.
    float latest_momentum, momentum;
    // The weights are those of a narrower image: the wave at which its middle starts, the waves that were left out
    // there, and the waves in a row.
    int4 narrowing;
    global const Wave *data, *weights;
    global Wave *estimates, *earlier_estimates;
} Effect;

#define EFFECT_PARAMETERS                                                                      \
    , int kind, float4 pace, int4 narrowing, global const Wave* restrict data, global const Wave* weights, \
        global Wave* restrict estimates, global Wave* restrict earlier_estimates
#define EFFECT_FROM_PARAMETERS {kind, pace.x, pace.y, pace.z, pace.w, narrowing, data, weights, estimates, earlier_estimates}

INLINE Wave guess_from(Wave estimate, Wave earlier, float momentum) {
    Wave sum = estimate + earlier, lead = momentum * (estimate - earlier);
    return estimate * ((sum + lead) / (sum - lead));
}

INLINE Wave weight_at(Effect effect, int column, int row) {
    int middle = effect.narrowing.x, left_out = effect.narrowing.y, row_waves = effect.narrowing.z;
    int own_column = column < middle ? column : max(column - left_out, middle);
    return effect.weights[row * row_waves + min(own_column, row_waves - 1)];
}

INLINE Wave apply_effect(Effect effect, Wave value, int index, int column, int row) {
    const Wave zero = (Wave)(0.0f);
    if (effect.kind == COMPARE) {
        Wave datum = effect.data[index];
        return datum < zero ? zero : datum / (GREATER(value, zero) + effect.pedestal) - 1.0f;
    }
    if (effect.kind == CORRECT) {
        Wave estimate = effect.estimates[index];
        Wave guess = guess_from(estimate, effect.earlier_estimates[index], effect.latest_momentum);
        Wave factor = 1.0f + effect.relaxation * value * weight_at(effect, column, row);
        Wave next = guess * GREATER(factor, (Wave)(LEAST_FACTOR));
        next = GREATER(next, (Wave)(LEAST_ESTIMATE));
        effect.earlier_estimates[index] = next;
        return guess_from(next, estimate, effect.momentum);
    }
    if (effect.kind == INVERT_COVERAGE) return 1.0f / GREATER(value, (Wave)(LEAST_COVERAGE));
    if (effect.kind == REMOVE_PEDESTAL) return value < zero ? zero : value - effect.pedestal;
    if (effect.kind == START) {
        Wave start = value * weight_at(effect, column, row);
        start = GREATER(start, (Wave)(LEAST_START * effect.pedestal));
        effect.estimates[index] = start;
        effect.earlier_estimates[index] = start;
        return start;
    }
    return value;
}

// The source's first pixel is at `corner` in the grid, and the target's first slice is the source's `corner.w`th.
// `levels` is the background, the value of 1 in the grid, and the level below which the data were cut off.
KERNEL store_restored(TILE_PARAMETERS, global const float* restrict volume, int4 grid, int4 corner, float4 levels) {
    OPEN_TILE(tile);
    FOR_EACH_BLOCK(tile, x, y) {
        int source_x = x + tile.shift_x, source_y = y + tile.shift_y;
        Floats seen = to_floats(load(&tile, source_row(&tile, source_y), source_x, source_x + LANES <= tile.source_width));
        Floats estimate = read_grid(volume, grid, corner.x + source_x, corner.y + source_y, corner.z + corner.w + PAGE);
        store_floats_anywhere(&tile, x, y, levels.x + estimate * levels.y + LESSER(seen - levels.z, (Floats)(0.0f)));
    }
    close_tile(&tile, tally);
}

// Copies a box of the grid for the host to check. It may wrap around.
KERNEL copy_window(global const float* restrict volume, int4 grid, int4 corner, int4 size, global float* restrict window,
                   global uint* tally) {
    int y = get_group_id(0), z = get_group_id(1);
    for (int x = get_local_id(0); x < size.x; x += GROUP_WIDTH) {
        int place = place_in_grid(grid, (corner.x + x) % grid.x, (corner.y + y) % grid.y, (corner.z + z) % grid.z);
        window[(z * size.y + y) * size.x + x] = volume[place];
    }
    count_group(tally);
}
