#pragma once

// Past its border, the image repeats the edge pixel.
static float pixel(global const float* src, int width, int height, int x, int y) {
    return src[clamp(y, 0, height - 1) * width + clamp(x, 0, width - 1)];
}
