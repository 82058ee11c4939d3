// Convolves a real volume by Fourier transforms, in place. `steps/fourier/mod.rs` explains the layout.
//
// A work-group takes a bundle of lines into its workspace, and does several stages of the transform there. The forward
// stages leave the frequencies in a scrambled order, which the inverse stages undo, so nothing is ever sorted.
// The file before this one says what happens to the real values between two convolutions, as an `Effect`.

#ifdef WORKSPACE_IS_LOCAL
#define WORKSPACE local
#define OWN_PART(workspace, waves) (workspace)
#else
#define WORKSPACE global
#define OWN_PART(workspace, waves) ((workspace) + get_group_id(0) * (((waves) + 7) & -8))
#endif

#define WAIT_FOR_GROUP GROUP_BARRIER(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

// Scrambling each run of eight waves keeps strides of a power of two from meeting in one bank of local memory.
#define SLOT(index) ((index) ^ ((index) >> 3 & BANK_MASK))

#define FIRST_ITEM (GROUP_WIDTH > 1 ? (int)get_local_id(0) : 0)
// `bundles` is their number, and how many each work-group takes.
#define FOR_EACH_BUNDLE(index, bundles) \
    for (int index = get_group_id(0) * bundles.y, end = min(index + bundles.y, bundles.x); index < end; index++)

#define LARGEST_RADIX 8
#define FOR_EACH_VALUE(i, first, radix) UNROLL for (int i = first; i < LARGEST_RADIX; i++) if (i < radix)

// Lines of this length, 2^width_bits of them side by side. An item is one wave of them, counted across the lines first.
typedef struct {
    WORKSPACE Wave* waves;
    int length, width_bits;
    global const float2* twiddles;
    // Where they lie in the volume: their first wave, how far it is to the next value and to the next line, and the last
    // line that is there at all.
    global const Wave* from;
    global Wave* to;
    int first, step, line_step, last_line;
    // Only rows have these.
    int filter;
    global Wave* response;
    global const float2* delays;
} Bundle;

// A row's last forward stage and its first inverse one are done together, with the filter between them.
enum Direction { FORWARD, INVERSE, THERE_AND_BACK };
// A bundle's first stage can read the volume, and its last can write it, which spares a trip through the workspace.
enum Ends { READS_VOLUME = 1, WRITES_VOLUME = 2 };

INLINE int line_of(Bundle bundle, int item) { return item & ((1 << bundle.width_bits) - 1); }

INLINE int place_in_volume(Bundle bundle, int item) {
    return bundle.first + (item >> bundle.width_bits) * bundle.step + line_of(bundle, item) * bundle.line_step;
}

// The lanes from `offset` on, of two vectors that follow one another.
INLINE Floats slid(Floats first, Floats second, int offset) {
    Lanes(float) before = {first}, after = {second}, result;
    UNROLL for (int lane = 0; lane < LANES; lane++) {
        result.lane[lane] = lane + offset < LANES ? before.lane[(lane + offset) % LANES] : after.lane[(lane + offset) % LANES];
    }
    return result.vector;
}

// Along a row, each lane holds the transform of every LANES-th value, so a short convolution across the lanes is left to
// do. What passes the last lane goes on in the next wave, which at this frequency is a multiplication by `delay`.
INLINE Wave filtered(Wave value, global const Wave* response, float2 delay, bool is_mirrored) {
    Wave before = is_mirrored ? value : turned(value, delay);
    Wave after = is_mirrored ? turned(value, (float2)(delay.x, -delay.y)) : value;
    global const float* taps = (global const float*)response;
    Wave by_real = value * taps[0], by_imaginary = value * taps[LANES];
    UNROLL for (int tap = 1; tap < LANES; tap++) {
        int offset = is_mirrored ? tap : LANES - tap;
        Wave moved = (Wave)(slid(before.lo, after.lo, offset), slid(before.hi, after.hi, offset));
        by_real += moved * taps[tap];
        by_imaginary += moved * taps[LANES + tap];
    }
    return is_mirrored ? by_real + times_minus_i(by_imaginary) : by_real - times_minus_i(by_imaginary);
}

// The values are a butterfly's, from this position in their row on. It is this one of the bundle's `count`.
INLINE void filter_values(Bundle bundle, Wave* values, int radix, int position, int item, int count) {
    // The response is kept in the order in which a group reads it.
    global Wave* response = bundle.response + bundle.first + (GROUP_WIDTH > 1 ? item : item * radix);
    int step = GROUP_WIDTH > 1 ? count : 1;
    global const float2* delays = bundle.delays + position;
    if (bundle.filter == KEEP_AS_RESPONSE) {
        EDGE_LOOP for (int i = 0; i < radix; i++) response[i * step] = values[i];
    } else if (bundle.filter == MIRRORED) {
        EDGE_LOOP for (int i = 0; i < radix; i++) values[i] = filtered(values[i], response + i * step, delays[i], true);
    } else {
        EDGE_LOOP for (int i = 0; i < radix; i++) values[i] = filtered(values[i], response + i * step, delays[i], false);
    }
    FOR_EACH_VALUE(i, 0, radix) values[i] = exchanged(values[i]);
}

// A stage is its radix, the distance between a butterfly's values, 2^31 over that, and whether it has twiddles.
INLINE void run_butterflies(Bundle bundle, uint4 stage, int radix, enum Direction direction, int ends) {
    int distance = stage.y;
    int step = distance << bundle.width_bits, step_in_volume = distance * bundle.step;
    int count = bundle.length / radix << bundle.width_bits;
    for (int item = FIRST_ITEM; item < count; item += GROUP_WIDTH) {
        if (line_of(bundle, item) > bundle.last_line) continue;
        uint butterfly = item >> bundle.width_bits;
        int run = (ulong)butterfly * stage.z >> 31;
        int first = item + run * (radix - 1) * step;
        Wave values[LARGEST_RADIX];
        if (ends & READS_VOLUME) {
            FOR_EACH_VALUE(i, 0, radix) values[i] = bundle.from[place_in_volume(bundle, first) + i * step_in_volume];
        } else {
            FOR_EACH_VALUE(i, 0, radix) values[i] = bundle.waves[SLOT(first + i * step)];
        }
        if (direction != INVERSE) transform(values, radix);
        if (direction == THERE_AND_BACK) {
            filter_values(bundle, values, radix, butterfly * radix, item, count);
        } else if (stage.w) {
            global const float2* twiddles = bundle.twiddles + (butterfly - run * distance);
            FOR_EACH_VALUE(i, 1, radix) values[i] = turned(values[i], twiddles[i * distance]);
        }
        if (direction != FORWARD) transform(values, radix);
        if (ends & WRITES_VOLUME) {
            FOR_EACH_VALUE(i, 0, radix) bundle.to[place_in_volume(bundle, first) + i * step_in_volume] = values[i];
        } else {
            FOR_EACH_VALUE(i, 0, radix) bundle.waves[SLOT(first + i * step)] = values[i];
        }
    }
}

// The inverse stages work on values whose parts are exchanged.
INLINE void run_stages(Bundle bundle, global const uint4* stages, int count, enum Direction direction, int own_ends) {
    NO_UNROLL for (int done = 0; done < count; done++) {
        uint4 stage = stages[direction == INVERSE ? count - 1 - done : done];
        int ends = own_ends & ((done == 0 ? READS_VOLUME : 0) | (done == count - 1 ? WRITES_VOLUME : 0));
        switch (stage.x) {
            case 2: run_butterflies(bundle, stage, 2, direction, ends); break;
            case 3: run_butterflies(bundle, stage, 3, direction, ends); break;
            case 4: run_butterflies(bundle, stage, 4, direction, ends); break;
            case 5: run_butterflies(bundle, stage, 5, direction, ends); break;
            case 7: run_butterflies(bundle, stage, 7, direction, ends); break;
            default: run_butterflies(bundle, stage, 8, direction, ends);
        }
        WAIT_FOR_GROUP;
    }
}

// The bundle's first wave is at `corner`, as a column and a row, and its values are `stride` rows apart.
// Values that were transformed back are in the workspace, and so are those that are to be transformed again.
INLINE void apply_to_bundle(Bundle bundle, int count, int2 corner, int stride, Effect effect, global const float2* twists,
                            bool was_transformed, bool is_transformed_again) {
    for (int item = FIRST_ITEM; item < count; item += GROUP_WIDTH) {
        if (line_of(bundle, item) > bundle.last_line) continue;
        int position = item >> bundle.width_bits;
        int place = place_in_volume(bundle, item);
        float2 twist = twists[position];
        Wave value = was_transformed ? exchanged(turned(bundle.waves[SLOT(item)], twist)) : bundle.from[place];
        value = apply_effect(effect, value, place, corner.x + line_of(bundle, item), corner.y + position * stride);
        if (is_transformed_again) {
            bundle.waves[SLOT(item)] = turned(value, twist);
        } else {
            bundle.to[place] = value;
        }
    }
    WAIT_FOR_GROUP;
}

// Lines go down the rows. `lines` is their length, the rows from one value to the next, the waves in a row, and the
// bits of a bundle's width. `counts` is the inverse stages, the forward ones, and whether the volume is real between them.
// `slices` is the grid's depth, and the range of its slices outside which the effect gives zeros.
KERNEL transform_columns(global const Wave* from, global Wave* to, WORKSPACE Wave* restrict workspace, int2 bundles,
                         int4 lines, int4 counts, int4 slices, global const uint4* restrict stages,
                         global const float2* restrict twiddles, global const float2* restrict twists,
                         global uint* tally EFFECT_PARAMETERS) {
    Effect effect = EFFECT_FROM_PARAMETERS;
    int length = lines.x, stride = lines.y, row_waves = lines.z, width_bits = lines.w;
    int count = length << width_bits;
    int bundles_across = ((row_waves - 1) >> width_bits) + 1;
    FOR_EACH_BUNDLE(index, bundles) {
        int line = index / bundles_across;
        int left = index % bundles_across << width_bits;
        int top = line / stride * stride * length + line % stride;
        int in_tables = line % stride * length;
        Bundle bundle = {OWN_PART(workspace, count), length, width_bits, twiddles + in_tables, from, to};
        bundle.first = top * row_waves + left;
        bundle.step = stride * row_waves;
        bundle.line_step = 1;
        bundle.last_line = row_waves - 1 - left;

        int slice = line % slices.x;
        bool is_empty = slice < slices.y || slice >= slices.z;
        for (int item = FIRST_ITEM; item < (is_empty ? count : 0); item += GROUP_WIDTH) {
            if (line_of(bundle, item) <= bundle.last_line) to[place_in_volume(bundle, item)] = (Wave)(0.0f);
        }
        int inverse_count = is_empty ? 0 : counts.x, forward_count = is_empty ? 0 : counts.y;
        bool becomes_real = counts.z && !is_empty;
        run_stages(bundle, stages, inverse_count, INVERSE, READS_VOLUME | (becomes_real ? 0 : WRITES_VOLUME));
        apply_to_bundle(bundle, becomes_real ? count : 0, (int2)(left, top), stride, effect, twists + in_tables,
                        inverse_count, forward_count);
        run_stages(bundle, stages, forward_count, FORWARD, WRITES_VOLUME | (becomes_real ? 0 : READS_VOLUME));
    }
    count_group(tally);
}

// Transforms the rows, filters them, and transforms them back. `lines` is the waves in a row, the bits of a bundle's
// width, the number of stages, and the kind of filter.
KERNEL filter_rows(global Wave* volume, global Wave* restrict response, WORKSPACE Wave* restrict workspace, int2 bundles,
                   int4 lines, global const uint4* restrict stages, global const float2* restrict twiddles,
                   global const float2* restrict delays, global uint* tally) {
    int length = lines.x, width_bits = lines.y, last_stage = lines.z - 1, filter = lines.w;
    int count = length << width_bits;
    FOR_EACH_BUNDLE(index, bundles) {
        Bundle bundle = {OWN_PART(workspace, count), length, width_bits, twiddles, volume, volume,
                         index * count, 1, length, INT_MAX, filter, response, delays};
        run_stages(bundle, stages, last_stage, FORWARD, READS_VOLUME);
        run_stages(bundle, stages + last_stage, 1, THERE_AND_BACK, last_stage == 0 ? READS_VOLUME | WRITES_VOLUME : 0);
        run_stages(bundle, stages, filter == KEEP_AS_RESPONSE ? 0 : last_stage, INVERSE, WRITES_VOLUME);
    }
    count_group(tally);
}
