// Work like that of the built-in steps, by which GPUs are ranked.

kernel void fill(global float* image, float level) {
    image[get_global_id(1) * get_global_size(0) + get_global_id(0)] = level;
}

kernel void blur(global const float* source, global float* target) {
    int x = get_global_id(0);
    int y = get_global_id(1);
    int side = get_global_size(0);
    float sum = 0;
    for (int dy = -3; dy <= 3; dy++) {
        for (int dx = -3; dx <= 3; dx++) {
            sum += source[clamp(y + dy, 0, side - 1) * side + clamp(x + dx, 0, side - 1)];
        }
    }
    target[y * side + x] = sum / 49;
}
