// One work-item for each pixel. Values are the image's own.
// A slider takes its default, least and most from this:
// @param gain 1.0 0.0 4.0

kernel void brighten(global const float* src,
                     global float* dst,
                     int width, int height, float gain) {
    int x = get_global_id(0);
    int y = get_global_id(1);
    dst[y * width + x] = gain * src[y * width + x];
}
