// Brightens towards the corners, to undo a lens's fall-off. Position matters, so it declares no radius.
//
// @param strength 0.5 -1.0 3.0

kernel void vignette(global float* dst, global const float* src, int src_width, int src_height, int dst_width,
                     float strength) {
    int x = get_global_id(0), y = get_global_id(1);
    float2 middle = 0.5f * (float2)(src_width, src_height), offset = (float2)(x, y) + 0.5f - middle;
    dst[y * dst_width + x] = src[y * src_width + x] * (1 + strength * dot(offset, offset) / dot(middle, middle));
}
