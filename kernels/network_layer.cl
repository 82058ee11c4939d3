// One 3 x 3 layer of a network. Each row of pixels is stored as a row for each channel.
//
// A block is LANES pixels of a row, and keeps SHARE of its channels in registers at a time.
// FIRST reads the image, as differences from the pixel. With SECOND a layer adds that source: the LAST one
// adds the image, and its four channels are each pixel's four quarters. A layer with neither ends in a ReLU.

#ifdef ALIGNED_VECTORS
#define WEIGHTS local
#define AHEAD true
#else
#define WEIGHTS global
#define AHEAD false
#endif

typedef struct {
    // The tile, with the target's size and shift counted in the source's pixels.
    Tile pixels;
    WEIGHTS const float4* weights;
    // The source's rows of pixels, the channels on either side, and the outputs that this launch takes.
    int height, inputs, outputs, first, end;
#ifdef SECOND
    global const SECOND* second;
    int second_pitch;
#endif
} Layer;

INLINE void load_channel(const Layer* layer, int x, int y, int channel, bool whole, Window rows[SIDE][SIDE]) {
    UNROLL for (int dy = 0; dy < SIDE; dy++) {
        Tile row = layer->pixels;
        int source_y = clamp(y + row.shift_y + dy - 1, 0, layer->height - 1);
        row.source += (source_y * layer->inputs + channel) * row.source_pitch;
        row.source_height = 1;
        load_window(&row, x, 0, 0, whole, rows[dy]);
    }
}

// Outside the image, it repeats its edge and the channels are zero. `is_inside` promises that no tap is there.
INLINE Floats tap_value(const Layer* layer, int x, int y, Window rows[SIDE][SIDE], int dx, int dy, bool is_inside) {
#ifdef FIRST
    return to_floats(rows[dy][dx]) - to_floats(rows[1][1]);
#else
    if (is_inside) return rows[dy][dx];
    uint width = (uint)(y + layer->pixels.shift_y + dy - 1) < layer->height ? layer->pixels.source_width : 0;
    Ints columns = lane_numbers() + (x + layer->pixels.shift_x + dx - 1);
    return VECTOR(as_uint)(columns) < width ? rows[dy][dx] : (Floats)(0.0f);
#endif
}

#define LOAD_SECOND(row) \
    load_second_at(layer->second + (row) * layer->second_pitch, x, layer->pixels.target_width, whole)

INLINE void store_sums(Tile* tile, const Layer* layer, int x, int y, int first, Floats sums[SHARE], bool whole) {
#ifdef LAST
    Floats pixel = LOAD_SECOND(y);
    UNROLL for (int row = 0; row < 2; row++) {
        Floats left = pixel + sums[2 * row], right = pixel + sums[2 * row + 1], halves[2] = {0.0f, 0.0f};
        halves[0].even = left.lo, halves[0].odd = right.lo, halves[1].even = left.hi, halves[1].odd = right.hi;
        UNROLL for (int i = 0; i < 2; i++) store_floats(tile, 2 * x + i * LANES, 2 * y + row, halves[i], whole);
    }
#else
    int row = y * layer->outputs + first;
    UNROLL for (int i = 0; i < SHARE; i++) {
#ifdef SECOND
        sums[i] += LOAD_SECOND(row + i);
#elif !defined(FIRST)
        sums[i] = GREATER(sums[i], (Floats)(0.0f));
#endif
    }
    UNROLL for (int i = 0; i < SHARE; i++) store_floats(tile, x, row + i, sums[i], whole);
#endif
}

INLINE void layer_block(Tile* tile, const Layer* layer, int x, int y, bool whole, bool is_inside) {
    WEIGHTS const float4* weights = layer->weights;
    NO_UNROLL for (int first = layer->first; first < layer->end; first += SHARE) {
        Floats sums[SHARE];
        UNROLL for (int i = 0; i < SHARE; i++) sums[i] = 0.0f;
        Window rows[SIDE][SIDE];
        if (AHEAD) load_channel(layer, x, y, 0, whole, rows);
        NO_UNROLL for (int channel = 0; channel < layer->inputs; channel++) {
            if (!AHEAD) load_channel(layer, x, y, channel, whole, rows);
            Floats values[SIDE * SIDE];
            UNROLL for (int tap = 0; tap < SIDE * SIDE; tap++) {
                values[tap] = tap_value(layer, x, y, rows, tap % SIDE, tap / SIDE, is_inside);
            }
            // A GPU has the registers to fetch the next channel while it sums this one.
            if (AHEAD) load_channel(layer, x, y, min(channel + 1, layer->inputs - 1), whole, rows);
            UNROLL for (int i = 0; i < SIDE * SIDE * SHARE; i += 4) {
                union { float4 all; float one[4]; } weight = {*weights++};
                UNROLL for (int j = 0; j < 4; j++) sums[i % SHARE + j] += values[i / SHARE] * weight.one[j];
            }
        }
        store_sums(tile, layer, x, y, first, sums, whole);
    }
}

// `area` is the target's width and height and then its shift, all in the source's pixels.
KERNEL network_layer(TILE_PARAMETERS, int4 area, int4 channels, global const float4* restrict weights,
                     local float4* near_weights SECOND_PARAMETERS) {
    OPEN_TILE(tile);
    Layer layer = {tile, 0, tile.source_height / channels.x, channels.x, channels.y, channels.z, channels.w};
    Tile* pixels = &layer.pixels;
    pixels->target_width = area.x, pixels->target_height = area.y, pixels->shift_x = area.z, pixels->shift_y = area.w;
#ifdef SECOND
    layer.second = SECOND_PAGE, layer.second_pitch = second_layout.y;
#endif
#ifdef ALIGNED_VECTORS
    int own = get_local_id(1) * GROUP_WIDTH + get_local_id(0);
    for (int i = own; i < layer.inputs * SIDE * SIDE * SHARE / 4; i += GROUP_WIDTH * GROUP_HEIGHT) {
        near_weights[i] = weights[i];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    layer.weights = near_weights;
#else
    layer.weights = weights;
#endif
    FOR_EACH_BLOCK(*pixels, x, y) {
        bool whole = block_is_whole(pixels, x, y);
#ifdef LAST
        whole = whole && is_whole(&tile, 2 * x, 2 * y, 2 * LANES, 2);
#endif
#ifdef ALIGNED_VECTORS
        // Masking every block costs less than a warp that takes two paths.
        const bool is_inside = false;
#else
        const bool is_inside = true;
        whole = whole && y + area.w > 0 && y + area.w + 1 < layer.height;
#endif
        if (whole) {
            layer_block(&tile, &layer, x, y, true, is_inside);
        } else {
            layer_block(&tile, &layer, x, y, false, false);
        }
    }
    close_tile(&tile, tally);
}
