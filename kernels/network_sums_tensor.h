// A layer's sums on NVIDIA's tensor cores, by inline PTX.
//
// One instruction multiplies 16 outputs by 16 inputs of weights with 16 inputs by 8 pixels, all in bfloat16, and adds
// in f32. The weights are exact in that type. A value is split into its nearest bfloat16 and the nearest to the rest,
// which together have 17 bits and all of f32's range.
//
// A group takes 32 by ROWS pixels and SHARE outputs. Each of its four warps takes half of the columns and half of the
// rows. The weights are by share, chunk of 16 inputs, column and row of the tap, 16 outputs, and then lane.

#define COLUMNS 32
#define WARP_ROWS (ROWS / 2)
#define MATRICES (SHARE / 16)
#define FRAGMENTS (9 * MATRICES * 32)
#define GROUP_SIZE 128

// A pixel has four quartets of inputs. With rows of 34, the lanes of a warp meet in no bank.
typedef struct {
    uint4 quartets[ROWS + 2][4][COLUMNS + 2];
    uint4 weights[FRAGMENTS];
} Near;

INLINE uint nearest_pair(float2 values) {
    uint pair;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(values.y), "f"(values.x));
    return pair;
}

INLINE float4 multiply_add(uint4 weights, uint2 values, float4 sums) {
    float a = sums.x, b = sums.y, c = sums.z, d = sums.w;
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32"
                 " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+f"(a), "+f"(b), "+f"(c), "+f"(d)
                 : "r"(weights.x), "r"(weights.y), "r"(weights.z), "r"(weights.w), "r"(values.x), "r"(values.y));
    return (float4)(a, b, c, d);
}

// Two pairs of high parts, and two of low parts.
INLINE uint4 split(float4 values) {
    uint2 high = (uint2)(nearest_pair(values.lo), nearest_pair(values.hi));
    float4 rest = values - as_float4((uint4)(high.x << 16, high.x & 0xffff0000, high.y << 16, high.y & 0xffff0000));
    return (uint4)(high, nearest_pair(rest.lo), nearest_pair(rest.hi));
}

// It loads the nearest pixel that the source has, since a branch would keep loads from being under way together.
INLINE float4 load_quartet(const Layer* layer, int x, int y, int channel) {
    const Tile* tile = layer->tile;
    x = clamp(x, -tile->shift_x, tile->source_width - 1 - tile->shift_x);
    y = clamp(y, -layer->shift_y, layer->source_height - 1 - layer->shift_y);
    global const float* first = tile->source + source_offset(layer, x, y, channel);
    return (float4)(first[0], first[tile->source_pitch], first[2 * tile->source_pitch], first[3 * tile->source_pitch]);
}

INLINE uint4 split_or_zeros(const Layer* layer, int x, int y, float4 values) {
    return has_row(layer, y) && has_column(layer, x) ? split(values) : (uint4)(0);
}

// Asks for a chunk of the group's pixels to be brought into the cache.
INLINE void fetch_ahead(const Layer* layer, int left, int top, int start) {
    int own = 32 * get_local_id(1) + get_local_id(0);
    UNROLL for (int i = 0; i < 16 * (ROWS + 2); i += GROUP_SIZE) {
        int y = top + (i + own) / 16 - 1;
        if (i + own < 16 * (ROWS + 2) && has_row(layer, y) && start < layer->inputs) {
            global const float* line = layer->tile->source + source_offset(layer, left, y, start + own % 16);
            asm volatile("prefetch.global.L2 [%0];" ::"l"((ulong)line));
        }
    }
}

// The copy passes through no register, and goes on until it is waited for.
INLINE void start_copying(global const uint4* weights, local Near* near) {
    int own = 32 * get_local_id(1) + get_local_id(0);
    UNROLL for (int i = 0; i < FRAGMENTS; i += GROUP_SIZE) {
        if (i + GROUP_SIZE <= FRAGMENTS || i + own < FRAGMENTS) {
            uint to = (uint)(size_t)&near->weights[i + own];
            ulong from = (ulong)(weights + i + own);
            asm volatile("cp.async.ca.shared.global [%0], [%1], 16;" ::"r"(to), "l"(from) : "memory");
        }
    }
}

// Brings 16 inputs of the group's pixels, and their weights. Each warp takes a quartet.
INLINE void fetch_chunk(const Layer* layer, int left, int top, int start, global const uint4* weights,
                        local Near* near) {
    int lane = get_local_id(0), warp = get_local_id(1) % 4;
    float4 middle[ROWS + 2];
    UNROLL for (int row = 0; row < ROWS + 2; row++) {
        middle[row] = load_quartet(layer, left + lane, top + row - 1, start + 4 * warp);
    }
    // The first lanes also take the columns on either side.
    int side_row = min(lane / 2, ROWS + 1), side_column = lane % 2 * (COLUMNS + 1);
    float4 side = load_quartet(layer, left + side_column - 1, top + side_row - 1, start + 4 * warp);
    fetch_ahead(layer, left, top, start + 16);

    // The loads are under way while the other warps finish the chunk before.
    barrier(CLK_LOCAL_MEM_FENCE);
    start_copying(weights, near);
    UNROLL for (int row = 0; row < ROWS + 2; row++) {
        near->quartets[row][warp][lane + 1] = split_or_zeros(layer, left + lane, top + row - 1, middle[row]);
    }
    uint4 parts = split_or_zeros(layer, left + side_column - 1, top + side_row - 1, side);
    if (lane / 2 < ROWS + 2) near->quartets[side_row][warp][side_column] = parts;
    asm volatile("cp.async.wait_all;" ::: "memory");
    barrier(CLK_LOCAL_MEM_FENCE);
}

// Of a warp's 16 columns, one product takes the first two of every four, and another takes the rest. A lane so ends up
// with four adjacent pixels of two outputs: in sums[row][matrix][product], `lo` is of one and `hi` of the other.
INLINE void add_chunk(local const Near* near, int first_column, int first_row, float4 sums[WARP_ROWS][MATRICES][2]) {
    int lane = get_local_id(0);
    int column = first_column + lane / 8 * 4 + lane / 4 % 2;
    // Unrolled, it would take the registers of a third group on the multiprocessor.
    NO_UNROLL for (int dx = 0; dx < 3; dx++) {
        uint4 weights[3][MATRICES];
        UNROLL for (int i = 0; i < 3 * MATRICES; i++) {
            weights[i / MATRICES][i % MATRICES] = near->weights[(dx * 3 * MATRICES + i) * 32 + lane];
        }
        UNROLL for (int row = 0; row < WARP_ROWS + 2; row++) {
            local const uint4* quartets = &near->quartets[first_row + row][lane % 4][column + dx];
            uint4 values[2] = {quartets[0], quartets[2]};
            UNROLL for (int part = 0; part < 2; part++) {
                UNROLL for (int dy = 0; dy < 3; dy++) {
                    if (row < dy || row - dy >= WARP_ROWS) continue;
                    UNROLL for (int i = 0; i < 2 * MATRICES; i++) {
                        uint2 pairs = part ? values[i % 2].lo : values[i % 2].hi;
                        float4* sum = &sums[row - dy][i / 2][i % 2];
                        *sum = multiply_add(weights[dy][i / 2], pairs, *sum);
                    }
                }
            }
        }
    }
}

INLINE void sum_group(const Layer* layer, global const uint4* weights, local Near* near) {
    int lane = get_local_id(0), warp = get_local_id(1) % 4;
    int shares = (layer->outputs + SHARE - 1) / SHARE;
    int share = (int)get_group_id(0) % shares;
    int left = (int)get_group_id(0) / shares * COLUMNS, top = get_group_id(1) * ROWS;
    int first_column = warp % 2 * 16, first_row = warp / 2 * WARP_ROWS;
    int x = left + first_column + lane % 4 * 4, y = top + first_row, output = share * SHARE + lane / 4;

    float4 sums[WARP_ROWS][MATRICES][2];
    UNROLL for (int row = 0; row < WARP_ROWS; row++) {
        UNROLL for (int i = 0; i < MATRICES; i++) {
            float4 one = addend(layer, x, y + row, output + 16 * i);
            float4 other = addend(layer, x, y + row, output + 16 * i + 8);
            sums[row][i][0] = (float4)(one.lo, other.lo);
            sums[row][i][1] = (float4)(one.hi, other.hi);
        }
    }
    NO_UNROLL for (int start = 0; start < layer->inputs; start += 16) {
        fetch_chunk(layer, left, top, start, weights + (share * layer->inputs + start) / 16 * FRAGMENTS, near);
        add_chunk(near, first_column, first_row, sums);
    }
    UNROLL for (int row = 0; row < WARP_ROWS; row++) {
        UNROLL for (int i = 0; i < MATRICES; i++) {
            store_sum(layer, x, y + row, output + 16 * i, (float4)(sums[row][i][0].lo, sums[row][i][1].lo));
            store_sum(layer, x, y + row, output + 16 * i + 8, (float4)(sums[row][i][0].hi, sums[row][i][1].hi));
        }
    }
}

LAYER_KERNEL(uint4, Near)
