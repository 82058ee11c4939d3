// A layer's sums on any GPU. A work-item keeps SHARE outputs of LANES pixels in registers.
//
// The weights are by share, input, row and column of the tap, and then output.

// The inputs whose weights are in local memory at a time.
#define CHUNK 16
#define VECTORS_PER_INPUT (9 * SHARE / 4)

typedef struct {
    float4 weights[CHUNK * VECTORS_PER_INPUT];
} Near;

// The three rows of a channel under a block, with a pixel more on each side.
typedef struct {
    float at[3][LANES + 2];
} Around;

INLINE Around load_around(const Layer* layer, int x, int y, int channel) {
    Around around;
    UNROLL for (int dy = 0; dy < 3; dy++) {
        Lanes(float) middle = {(Floats)(0.0f)};
        if (has_row(layer, y + dy - 1)) {
            middle.vector = *(global const Floats*)(layer->tile->source + source_offset(layer, x, y + dy - 1, channel));
        }
        UNROLL for (int i = 0; i < LANES; i++) around.at[dy][i + 1] = has_column(layer, x + i) ? middle.lane[i] : 0.0f;
        around.at[dy][0] = input_at(layer, x - 1, y + dy - 1, channel);
        around.at[dy][LANES + 1] = input_at(layer, x + LANES, y + dy - 1, channel);
    }
    return around;
}

INLINE void add_chunk(const Layer* layer, int x, int y, int start, local const float4* weights, Floats sums[SHARE]) {
    Around next = load_around(layer, x, y, start);
    NO_UNROLL for (int channel = start; channel < start + CHUNK; channel++) {
        Around around = next;
        // A GPU has the registers to fetch the next channel while it sums this one.
        next = load_around(layer, x, y, min(channel + 1, start + CHUNK - 1));
        UNROLL for (int tap = 0; tap < 9; tap++) {
            Lanes(float) values;
            UNROLL for (int i = 0; i < LANES; i++) values.lane[i] = around.at[tap / 3][tap % 3 + i];
            UNROLL for (int i = 0; i < SHARE; i += 4) {
                union { float4 all; float one[4]; } weight = {*weights++};
                UNROLL for (int j = 0; j < 4; j++) sums[i + j] += values.vector * weight.one[j];
            }
        }
    }
}

INLINE void sum_group(const Layer* layer, global const float4* weights, local Near* near) {
    int shares = (layer->outputs + SHARE - 1) / SHARE;
    int share = (int)get_group_id(0) % shares;
    int x = ((int)get_group_id(0) / shares * GROUP_WIDTH + (int)get_local_id(0)) * LANES;
    int y = get_global_id(1);
    int own = get_local_id(1) * GROUP_WIDTH + get_local_id(0);
    Floats sums[SHARE];
    UNROLL for (int i = 0; i < SHARE; i++) sums[i] = 0.0f;
    NO_UNROLL for (int start = 0; start < layer->inputs; start += CHUNK) {
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int i = own; i < CHUNK * VECTORS_PER_INPUT; i += GROUP_WIDTH * GROUP_HEIGHT) {
            near->weights[i] = weights[(share * layer->inputs + start) * VECTORS_PER_INPUT + i];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (is_in_target(layer, x, y, 0)) add_chunk(layer, x, y, start, near->weights, sums);
    }
    UNROLL for (int i = 0; i < SHARE; i++) sums[i] += addend(layer, x, y, share * SHARE + i);
    UNROLL for (int i = 0; i < SHARE; i++) store_sum(layer, x, y, share * SHARE + i, sums[i]);
}

LAYER_KERNEL(float4, Near)
