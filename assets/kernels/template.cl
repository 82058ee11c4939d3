// One work-item for each output pixel. Values are the image's own, as floats.
// A parameter's annotation gives its default, least and most, and makes it a slider.
//
// @param gain 1.0 0.0 4.0
// @radius 0

kernel void brighten(global float* dst, global const float* src, int src_width, int src_height, int dst_width,
                     float gain) {
    int x = get_global_id(0), y = get_global_id(1);
    dst[y * dst_width + x] = gain * src[y * src_width + x];
}
