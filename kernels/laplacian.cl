INLINE void laplacian_block(Tile* tile, int x, int y, bool whole) {
    Floats centre[ROWS + 2], sides[ROWS + 2];
    UNROLL for (int row = 0; row < ROWS + 2; row++) {
        InVector window[SIDE];
        load_window(tile, x, y, row - 1, whole, window);
        centre[row] = to_floats(window[1]);
        sides[row] = to_floats(window[0]) + to_floats(window[2]);
        if (row >= 2) {
            Floats neighbours = sides[row - 1] + centre[row - 2] + centre[row];
            store_floats(tile, x, y + row - 2, neighbours - 4.0f * centre[row - 1], whole);
        }
    }
}

STENCIL_KERNEL(laplacian, laplacian_block)
