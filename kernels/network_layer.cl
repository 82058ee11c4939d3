// One 3 x 3 layer of a network: where it reads, and what becomes of its sums. Each row of pixels is stored as a row for
// each channel. One of the files network_sums_*.h follows, and multiplies in the way that suits the device.

// Places are counted in pixels from the target's corner.
typedef struct {
    Tile* tile;
    int height, source_height, shift_y;
    int inputs, outputs;
    // Whether the target starts on an odd row of the image.
    int parity;
    // 0 for a ReLU.
    float least;
#ifdef SECOND
    global const float* second;
    int second_pitch;
#endif
} Layer;

// Outside the source, channels are zero: that is either outside the image, or of no consequence to the target.
INLINE bool has_row(const Layer* layer, int y) { return (uint)(y + layer->shift_y) < layer->source_height; }

INLINE bool has_column(const Layer* layer, int x) {
    return (uint)(x + layer->tile->shift_x) < layer->tile->source_width;
}

INLINE int source_offset(const Layer* layer, int x, int y, int channel) {
    return ((y + layer->shift_y) * layer->inputs + channel) * layer->tile->source_pitch + x + layer->tile->shift_x;
}

INLINE float input_at(const Layer* layer, int x, int y, int channel) {
    return has_row(layer, y) && has_column(layer, x) ? layer->tile->source[source_offset(layer, x, y, channel)] : 0.0f;
}

INLINE bool is_in_target(const Layer* layer, int x, int y, int channel) {
    return x < layer->tile->target_width && (uint)y < layer->height && channel < layer->outputs;
}

INLINE bool is_whole_vector(const Layer* layer, int x) {
#ifdef ALIGNED_VECTORS
    return true;
#else
    return x + LANES <= layer->tile->target_width;
#endif
}

// What a sum is added to: the second source, if there is one.
INLINE Floats addend(const Layer* layer, int x, int y, int channel) {
#ifdef SECOND
    if (is_in_target(layer, x, y, channel)) {
        global const float* row = layer->second + (y * layer->outputs + channel) * layer->second_pitch;
        return load_second_at(row, x, layer->tile->target_width, is_whole_vector(layer, x));
    }
#endif
    return 0.0f;
}

INLINE void store_sum(const Layer* layer, int x, int y, int channel, Floats sum) {
    if (!is_in_target(layer, x, y, channel)) return;
    Floats value = GREATER(sum, (Floats)(layer->least));
    store_floats(layer->tile, x, y * layer->outputs + channel, value, is_whole_vector(layer, x));
}

// `sum_group(layer, weights, memory)` stores all the sums of a work-group, whose local memory is of this type.
#define LAYER_KERNEL(Weights, Memory)                                                                       \
    KERNEL network_layer(TILE_PARAMETERS, int4 shape, float least,                                          \
                         global const Weights* restrict weights SECOND_PARAMETERS) {                        \
        local Memory memory;                                                                                \
        OPEN_TILE(tile);                                                                                    \
        Layer layer = {&tile, tile.target_height / shape.y, tile.source_height / shape.x, shape.z, shape.x, \
                       shape.y, shape.w, least};                                                            \
        OPEN_SECOND(layer);                                                                                 \
        sum_group(&layer, weights, &memory);                                                                \
        close_tile(&tile, tally);                                                                           \
    }

#ifdef SECOND
#define OPEN_SECOND(layer) layer.second = SECOND_PAGE, layer.second_pitch = second_layout.y
#else
#define OPEN_SECOND(layer)
#endif
