// The parts of a network that have no weights. They are a small share of its work, so each lane goes by itself.
//
// HALVE takes the mean of 2 by 2 pixels. SPREAD makes channels into so many pixels each way, and adds them to the
// second source, which has the same size or, with ONTO_COPIES, the source's. With neither, the result is what
// that would take from the image, and zero on the border.

// Places are the image's own.
typedef struct {
    const Tile* tile;
    int2 source_corner, target_corner, size;
    int inputs, outputs;
    float strength;
#ifdef SECOND
    global const SECOND* second;
    int second_pitch;
#endif
} Joint;

INLINE float input_at(const Joint* joint, int x, int y, int channel) {
    int row = (y - joint->source_corner.y) * joint->inputs + channel;
    return joint->tile->source[row * joint->tile->source_pitch + x - joint->source_corner.x];
}

#ifdef SECOND
INLINE float second_at(const Joint* joint, int x, int y, int channel, int divisor) {
    int row = (y / divisor - joint->target_corner.y / divisor) * joint->outputs + channel;
    return joint->second[row * joint->second_pitch + x / divisor - joint->target_corner.x / divisor];
}
#endif

INLINE float output_at(const Joint* joint, uint x, uint y, int channel) {
#if defined(HALVE)
    int right = min((int)(2 * x + 1), joint->size.x - 1), below = min((int)(2 * y + 1), joint->size.y - 1);
    return 0.25f * (input_at(joint, 2 * x, 2 * y, channel) + input_at(joint, right, 2 * y, channel) +
                    input_at(joint, 2 * x, below, channel) + input_at(joint, right, below, channel));
#elif defined(SPREAD)
    int part = y % SPREAD * SPREAD + x % SPREAD;
    return second_at(joint, x, y, channel, ONTO_COPIES ? SPREAD : 1) +
           joint->strength * input_at(joint, x / SPREAD, y / SPREAD, part * joint->outputs + channel);
#else
    bool is_border = x == 0 || y == 0 || x + 1 == joint->size.x || y + 1 == joint->size.y;
    return is_border ? 0.0f : -joint->strength * input_at(joint, x, y, 0);
#endif
}

// `corners` are the source's and the target's. `shape` is the source's size and channels, and the target's channels.
KERNEL network_joint(TILE_PARAMETERS, int4 corners, int4 shape, float strength SECOND_PARAMETERS) {
    OPEN_TILE(tile);
    Joint joint = {&tile, corners.lo, corners.hi, shape.lo, shape.z, shape.w, strength};
#ifdef SECOND
    joint.second = SECOND_PAGE, joint.second_pitch = second_layout.y;
#endif
    FOR_EACH_BLOCK(tile, x, row) {
        int y = corners.w + row / joint.outputs, channel = row % joint.outputs;
        Lanes(float) values;
        EDGE_LOOP for (int lane = 0; lane < LANES; lane++) {
            values.lane[lane] = output_at(&joint, corners.z + min(x + lane, tile.target_width - 1), y, channel);
        }
        store_floats_anywhere(&tile, x, row, values.vector);
    }
    close_tile(&tile, tally);
}
