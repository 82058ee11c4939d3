// The MEDIAN or the CLIPPED_MEAN of each pixel over many pages. projection.rs defines both. Missing values are left out.

INLINE Ints are_whole_numbers(const Values* values) {
    Ints are_whole = -1;
#ifndef IN_MOST
    FOR_EACH_PAGE(values) {
        Floats value = pixels_on(values, page);
        are_whole &= ~is_present(value) | (value == trunc(value));
    }
#endif
    return are_whole;
}

INLINE Floats clipped_mean(Values* values, float deviations) {
    Floats middle = median(values);
    values->are_distances = true;
    values->middle = middle;
    Floats spread = median(values);
    if (any(spread == 0.0f)) spread = ((spread == 0.0f) & are_whole_numbers(values)) ? (Floats)(1.0f) : spread;
    Floats limit = deviations * spread, sum = 0.0f;
    Ints kept = 0;
    FOR_EACH_PAGE(values) {
        Floats offset = to_floats(pixels_on(values, page)) - middle;
        Ints is_near = fabs(offset) <= limit;
        sum += is_near ? offset : (Floats)(0.0f);
        kept += is_near;
    }
    return middle + sum / GREATER(to_floats(-kept), (Floats)(1.0f));
}

KERNEL project(TILE_PARAMETERS, RANK_PARAMETERS, float deviations) {
    OPEN_TILE(tile);
    FOR_EACH_BLOCK(tile, x, y) {
        Values values = VALUES_AT(tile, x, y);
#ifdef MEDIAN
        store_floats_anywhere(&tile, x, y, median(&values));
#else
        store_floats_anywhere(&tile, x, y, clipped_mean(&values, deviations));
#endif
    }
    close_tile(&tile, tally);
}
