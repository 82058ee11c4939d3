// The same as the step scale-up2. Each work-item takes one input pixel, and writes its four outputs.
//
// @scale 2
// @grid input
// @radius 1

#include "pixel.h"

kernel void scale_up2(global float* dst, global const float* src, int src_width, int src_height, int dst_width) {
    int x = get_global_id(0), y = get_global_id(1);
    for (int quarter = 0; quarter < 4; quarter++) {
        int right = quarter % 2, down = quarter / 2;
        int far_x = x + 2 * right - 1, far_y = y + 2 * down - 1;
        float beside = pixel(src, src_width, src_height, far_x, y) + pixel(src, src_width, src_height, x, far_y);
        float diagonal = pixel(src, src_width, src_height, far_x, far_y);
        dst[(2 * y + down) * dst_width + 2 * x + right] = (9 * src[y * src_width + x] + 3 * beside + diagonal) / 16;
    }
}
