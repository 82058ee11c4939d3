// The standard deviation of a square. A device without doubles passes it to one that has them.
//
// @requires 1.2 cl_khr_fp64
// @param reach 2 1 8
// @radius 8

#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#include "pixel.h"

kernel void local_deviation(global float* dst, global const float* src, int src_width, int src_height, int dst_width,
                            int reach) {
    int x = get_global_id(0), y = get_global_id(1);
    double sum = 0, squares = 0, count = (2 * reach + 1) * (2 * reach + 1);
    for (int dy = -reach; dy <= reach; dy++) {
        for (int dx = -reach; dx <= reach; dx++) {
            double value = pixel(src, src_width, src_height, x + dx, y + dy);
            sum += value;
            squares += value * value;
        }
    }
    dst[y * dst_width + x] = sqrt(fmax(squares - sum * sum / count, 0.0) / count);
}
