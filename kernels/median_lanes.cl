// Larger medians for a GPU on which an array that leaves the registers is dear. Two outputs, one above the other, share
// the rows they have in common. The two lanes take turns, so that the window of only one is held at a time.

INLINE void find_candidates(Sorted runs[][SIDE], Sorted found[SIDE + 1]) { CANDIDATES_FOR_2 }

KERNEL median(TILE_PARAMETERS) {
    OPEN_TILE(tile);
    FOR_EACH_BLOCK(tile, x, y) {
        InVector upper = 0, lower = 0;
        NO_UNROLL for (int lane = 0; lane < 2; lane++) {
            Sorted common[SIDE - 1][SIDE], candidates[SIDE + 1], own[SIDE];
            UNROLL for (int row = 1; row < SIDE; row++) {
                sort_row(&tile, x + lane, y + row - RADIUS, false, common[row - 1]);
            }
            find_candidates(common, candidates);
            // Each result enters from the right, so that no lane is indexed by a variable.
            sort_row(&tile, x + lane, y - RADIUS, false, own);
            upper = (InVector)(upper.y, middle(candidates, own));
            sort_row(&tile, x + lane, y + RADIUS + 1, false, own);
            lower = (InVector)(lower.y, middle(candidates, own));
        }
        store_samples_anywhere(&tile, x, y, upper);
        store_samples_anywhere(&tile, x, y + 1, lower);
    }
    close_tile(&tile, tally);
}
