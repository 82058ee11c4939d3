// A binomial blur as two passes: along the rows, and then down the columns of that result.
//
// @passes across down
// @table weights 1/16 4/16 6/16 4/16 1/16
// @define REACH 2
// @radius 2

#include "pixel.h"

kernel void across(global const float* src, global float* dst, int width, int height, constant float* weights) {
    int x = get_global_id(0);
    int y = get_global_id(1);
    float sum = 0;
    for (int step = -REACH; step <= REACH; step++) {
        sum += weights[step + REACH] * pixel(src, width, height, x + step, y);
    }
    dst[y * width + x] = sum;
}

kernel void down(global const float* src, global float* dst, int width, int height, constant float* weights) {
    int x = get_global_id(0);
    int y = get_global_id(1);
    float sum = 0;
    for (int step = -REACH; step <= REACH; step++) {
        sum += weights[step + REACH] * pixel(src, width, height, x, y + step);
    }
    dst[y * width + x] = sum;
}
