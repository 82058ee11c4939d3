// Undoes a lens's barrel or pincushion distortion. The sampler interpolates between pixels, and repeats the edge.
// A GPU's sampler has only about 256 steps from one pixel to the next, so `compare` shows small differences.
//
// @param distortion 0.1 -0.5 0.5

constant sampler_t smooth = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;

kernel void undistort(read_only image2d_t src, write_only image2d_t dst, float distortion) {
    int2 place = (int2)(get_global_id(0), get_global_id(1));
    float2 middle = 0.5f * convert_float2(get_image_dim(src));
    // A pixel's centre is half a pixel from its corner.
    float2 offset = convert_float2(place) + 0.5f - middle;
    float stretch = 1 - distortion * dot(offset, offset) / dot(middle, middle);
    write_imagef(dst, place, read_imagef(src, smooth, middle + stretch * offset));
}
