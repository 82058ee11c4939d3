// The tables for clahe.cl, from a tile that holds the whole input. clahe_tables.rs defines them.
//
// `layout` is a region's width and height, the regions along a side, and into how many parts a region's rows are cut.
// `counts` has a row of bins for each part, padded to whole batches.

#define GROUP_SIZE (GROUP_WIDTH * GROUP_HEIGHT)
#define OWN ((int)get_local_id(1) * GROUP_WIDTH + (int)get_local_id(0))

// Loading so many counts at once lets the waits overlap.
#define BATCH 16
typedef union { uint16 all; uint one[BATCH]; } Batch;

INLINE int reflected(int index, int length) {
    if (index < length) return index;
    int period = max(2 * length - 2, 1);
    return min(index % period, period - index % period);
}

// Atomics are quick only in local memory, which holds a `slice` of the bins. So a group counts one slice of one part.
KERNEL count_bins(TILE_PARAMETERS, int4 layout, global uint* restrict counts, int last_bin, float4 levels, int slice,
                  local uint* own_counts) {
    OPEN_TILE(tile);
    int region = get_group_id(1) / layout.w, first_bin = get_group_id(0) * slice;
    int left = region % layout.z * layout.x, top = region / layout.z * layout.y, end = top + layout.y;
    for (int i = OWN; i < slice; i += GROUP_SIZE) own_counts[i] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    // The lanes are rows, because a region's columns are not aligned.
    int first_y = top + (get_group_id(1) % layout.w * GROUP_HEIGHT + get_local_id(1)) * LANES;
    for (int y = first_y; y < end; y += layout.w * GROUP_HEIGHT * LANES) {
        global const IN* rows[LANES];
        UNROLL for (int i = 0; i < LANES; i++) rows[i] = source_row(&tile, reflected(y + i, tile.source_height));
        TAP_LOOP for (int x = left + get_local_id(0); x < left + layout.x; x += GROUP_WIDTH) {
            int column = reflected(x, tile.source_width);
            Lanes(IN) pixels;
            UNROLL for (int i = 0; i < LANES; i++) pixels.lane[i] = rows[i][column];
            Lanes(int) bins = {bins_of(pixels.vector, last_bin, levels) - first_bin};
            UNROLL for (int i = 0; i < LANES; i++) {
                if ((uint)bins.lane[i] < slice && y + i < end) atomic_inc(own_counts + bins.lane[i]);
            }
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    int pitch = (last_bin / BATCH + 1) * BATCH;
    counts += get_group_id(1) * pitch + first_bin;
    for (int i = OWN; i < min(slice, pitch - first_bin); i += GROUP_SIZE) counts[i] = own_counts[i];
    close_tile(&tile, tally);
}

// A group takes a region, and each of its work-items a run of batches.
KERNEL fill_tables(TILE_PARAMETERS, int4 layout, global uint16* counts, int last_bin, uint most, float bins_per_pixel,
                   global ushort* tables) {
    OPEN_TILE(tile);
    local uint totals[GROUP_SIZE];
    int bins = last_bin + 1, batches = last_bin / BATCH + 1, run = (batches + GROUP_SIZE - 1) / GROUP_SIZE;
    int first = OWN * run, end = min(first + run, batches);
    counts += get_group_id(0) * layout.w * batches;
    tables += get_group_id(0) * bins;
    uint own_total = 0;
    for (int batch = first; batch < end; batch++) {
        Batch kept = {(uint16)(0)};
        TAP_LOOP for (int part = 0; part < layout.w; part++) kept.all += counts[part * batches + batch];
        counts[batch] = kept.all = min(kept.all, (uint16)(most));
        UNROLL for (int i = 0; i < BATCH; i++) own_total += kept.one[i];
    }
    totals[OWN] = own_total;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint below = 0, excess = (uint)layout.x * layout.y;
    for (int item = 0; item < GROUP_SIZE; item++) below += item < OWN ? totals[item] : 0, excess -= totals[item];

    uint each = excess / bins, rest = excess % bins, gap = bins / max(rest, 1u);
    for (int batch = first; batch < end; batch++) {
        Batch kept = {counts[batch]};
        UNROLL for (int i = 0; i < BATCH; i++) {
            int bin = batch * BATCH + i;
            below += kept.one[i];
            uint spread = each * (bin + 1) + min(bin / gap + 1, rest);
            if (bin < bins) tables[bin] = convert_ushort_rte((below + spread) * bins_per_pixel);
        }
    }
    close_tile(&tile, tally);
}
