// The weight of a pixel's drop in a pixel of the finer grid that is so far away, along one axis. drops.rs defines it.
// `shape` is the distance at which they stop overlapping, one over the most that they overlap, and the weight of the mist.

INLINE Floats drop_weight(Floats distance, float4 shape) {
    Floats overlap = LESSER(GREATER((shape.s0 - distance) * shape.s1, (Floats)(0.0f)), (Floats)(1.0f));
    return overlap + shape.s2 * (1.0f - distance);
}

// Of the two drops around a place.
INLINE Floats both_weights(Floats fraction, float4 shape) {
    return drop_weight(fraction, shape) + drop_weight(1.0f - fraction, shape);
}
