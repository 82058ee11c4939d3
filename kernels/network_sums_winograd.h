// A layer's sums on a CPU, by Winograd's transform: 16 products give a square of 2 by 2 pixels, in place of 36.
//
// With squares of this size no pixel's rounding depends on a value outside its own window, and the squares lie on even
// rows and columns of the image. So tiles cannot change a result. A lane is a square, and a work-item walks a row of
// them. The weights are transformed, and are by batch of outputs, product, share, input, and then output.

#define PRODUCTS 16
// One vector more than is needed keeps a channel's products in different cache sets.
#define INPUT_PITCH (MOST_INPUTS + 1)
#define BATCH_PITCH (BATCH + 1)
#define FLOATS_PER_CACHE_LINE 16

// PoCL ignores OpenCL's own function.
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define FETCH_AHEAD(pointer) __builtin_prefetch(pointer, 0, 2)
#else
#define FETCH_AHEAD(pointer) prefetch(pointer, 1)
#endif

INLINE void transform(const Floats values[4], Floats* result, int stride) {
    result[0] = values[0] - values[2];
    result[stride] = values[1] + values[2];
    result[2 * stride] = values[2] - values[1];
    result[3 * stride] = values[1] - values[3];
}

INLINE void transform_back(const Floats* products, int stride, Floats* first, Floats* second) {
    *first = products[0] + products[stride] + products[2 * stride];
    *second = products[stride] - products[2 * stride] - products[3 * stride];
}

// Each square's four columns in one row. Vectors may run into other rows, as long as they stay within the source.
INLINE void load_columns(const Layer* layer, int x, int y, int channel, bool is_inside, Floats columns[4]) {
    const Tile* tile = layer->tile;
    int offset = source_offset(layer, x - 1, y, channel);
    int end = (tile->source_height - 1) * tile->source_pitch + tile->source_width;
    if (is_inside || (has_row(layer, y) && offset >= 0 && offset + 2 * LANES + 2 <= end)) {
        UNROLL for (int i = 0; i < 4; i += 2) {
            global const StoredFloats* pixels = (global const StoredFloats*)(tile->source + offset + i);
            columns[i] = (Floats)(pixels[0].even, pixels[1].even);
            columns[i + 1] = (Floats)(pixels[0].odd, pixels[1].odd);
        }
        UNROLL for (int i = 0; i < 4 && !is_inside; i++) {
            Ints places = 2 * lane_numbers() + (x + tile->shift_x + i - 1);
            columns[i] = VECTOR(as_uint)(places) < (uint)tile->source_width ? columns[i] : (Floats)(0.0f);
        }
        return;
    }
    float pixels[4][LANES] = {{0.0f}};
    EDGE_LOOP for (int i = 0; i < 4 * LANES && has_row(layer, y); i++) {
        pixels[i % 4][i / 4] = input_at(layer, x - 1 + i / 4 * 2 + i % 4, y, channel);
    }
    UNROLL for (int i = 0; i < 4; i++) columns[i] = VECTOR(vload)(0, pixels[i]);
}

INLINE void transform_inputs(const Layer* layer, int x, int y, bool is_inside, Floats* transformed) {
    NO_UNROLL for (int channel = 0; channel < layer->inputs; channel++) {
        Floats across[4][4];
        UNROLL for (int row = 0; row < 4; row++) {
            Floats columns[4];
            load_columns(layer, x, y + row - 1, channel, is_inside, columns);
            transform(columns, &across[0][row], 4);
        }
        UNROLL for (int i = 0; i < 4; i++) {
            transform(across[i], transformed + i * INPUT_PITCH + channel, 4 * INPUT_PITCH);
        }
    }
}

// There are too many rows for the processor to foresee, so this asks for what the next squares need of a channel.
// Each `part` is one cache line: eight of the source, four of the target, and four of the second source.
INLINE void fetch_ahead(const Layer* layer, int x, int y, int channel, int part) {
    const Tile* tile = layer->tile;
    int along = x + 2 * LANES + part % 2 * FLOATS_PER_CACHE_LINE;
    int row = part / 2 % 4;
    if (part < 8) {
        FETCH_AHEAD(tile->source + source_offset(layer, along + FLOATS_PER_CACHE_LINE, y + row - 1, channel));
    } else if (row < 2) {
        FETCH_AHEAD(tile->target + ((y + row) * layer->outputs + channel) * tile->target_pitch + along);
#ifdef SECOND
    } else {
        FETCH_AHEAD(layer->second + ((y + row - 2) * layer->outputs + channel) * layer->second_pitch + along);
#endif
    }
}

INLINE void multiply(int inputs, const Floats* values, global const float* weights, Floats* products) {
    Floats sums[SHARE];
    UNROLL for (int i = 0; i < SHARE; i++) sums[i] = 0.0f;
    NO_UNROLL for (int start = 0; start < inputs; start += 8) {
        UNROLL for (int channel = start; channel < start + 8; channel++) {
            UNROLL for (int i = 0; i < SHARE; i++) sums[i] += values[channel] * weights[channel * SHARE + i];
        }
    }
    UNROLL for (int i = 0; i < SHARE; i++) products[i] = sums[i];
}

INLINE void store_squares(const Layer* layer, int x, int y, int channel, const Floats* products) {
    Floats rows[2][4];
    UNROLL for (int i = 0; i < 4; i++) {
        transform_back(products + i * BATCH_PITCH, 4 * BATCH_PITCH, &rows[0][i], &rows[1][i]);
    }
    UNROLL for (int row = 0; row < 2; row++) {
        Floats left, right, halves[2] = {0.0f, 0.0f};
        transform_back(rows[row], 1, &left, &right);
        halves[0].even = left.lo, halves[0].odd = right.lo, halves[1].even = left.hi, halves[1].odd = right.hi;
        UNROLL for (int i = 0; i < 2; i++) {
            Floats sum = halves[i] + addend(layer, x + i * LANES, y + row, channel);
            store_sum(layer, x + i * LANES, y + row, channel, sum);
        }
    }
}

INLINE void sum_group(const Layer* layer, global const float* all_weights, local int* unused) {
    Floats transformed[PRODUCTS * INPUT_PITCH], products[PRODUCTS * BATCH_PITCH];
    int y = 2 * get_global_id(1) - layer->parity;
    for (int x = 0; x < layer->tile->target_width; x += 2 * LANES) {
        bool has_rows = has_row(layer, y - 1) && has_row(layer, y + 2);
        if (has_rows && has_column(layer, x - 1) && has_column(layer, x + 2 * LANES)) {
            transform_inputs(layer, x, y, true, transformed);
        } else {
            transform_inputs(layer, x, y, false, transformed);
        }
        global const float* weights = all_weights;
        for (int first = 0; first < layer->outputs; first += BATCH) {
            int count = min(BATCH, layer->outputs - first);
            NO_UNROLL for (int product = 0; product < PRODUCTS; product++) {
                NO_UNROLL for (int i = 0; i < count; i += SHARE, weights += layer->inputs * SHARE) {
                    UNROLL for (int j = 0; j < SHARE; j++) fetch_ahead(layer, x, y, first + i + j, product);
                    const Floats* values = transformed + product * INPUT_PITCH;
                    multiply(layer->inputs, values, weights, products + product * BATCH_PITCH + i);
                }
            }
            NO_UNROLL for (int i = 0; i < count; i++) store_squares(layer, x, y, first + i, products + i);
        }
    }
}

LAYER_KERNEL(float, int)
