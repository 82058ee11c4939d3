// A box blur in which each work-group first copies its pixels, and a rim around them, into local memory.
// The tile's size follows the group's, so `compare --tune` can try other groups.
//
// @param reach 2 1 8
// @radius 8
// @group 16 8
// @local tile 4 * (group_width + 2 * reach) * (group_height + 2 * reach)

#include "pixel.h"

kernel void tiled_blur(global const float* src, global float* dst, int width, int height, int reach,
                       local float* tile) {
    int2 group = (int2)(get_local_size(0), get_local_size(1));
    int2 own = (int2)(get_local_id(0), get_local_id(1));
    int2 corner = (int2)(get_group_id(0), get_group_id(1)) * group;
    int2 tile_size = group + 2 * reach;
    for (int y = own.y; y < tile_size.y; y += group.y) {
        for (int x = own.x; x < tile_size.x; x += group.x) {
            tile[y * tile_size.x + x] = pixel(src, width, height, corner.x + x - reach, corner.y + y - reach);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    // The grid is rounded up to whole groups. Work-items past the edge leave only now, as all must reach the barrier.
    int2 place = corner + own;
    if (place.x >= width || place.y >= height) {
        return;
    }
    int side = 2 * reach + 1;
    float sum = 0;
    for (int y = 0; y < side; y++) {
        for (int x = 0; x < side; x++) {
            sum += tile[(own.y + y) * tile_size.x + own.x + x];
        }
    }
    dst[place.y * width + place.x] = sum / (side * side);
}
