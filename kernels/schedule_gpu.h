// The GPU schedule: a work-item takes one small block, and rows are padded so that vectors are aligned.

#define ALIGNED_VECTORS
#define IN_A_ROW

#define LESSER min
#define GREATER max

// An array stays in registers only while every index is a constant.
#define EDGE_LOOP UNROLL
#define TAP_LOOP _Pragma("unroll 4")
// Loads from several pages are under way together.
#define PAGE_LOOP _Pragma("unroll 8")
// More can be, where little is done with each.
#define LIGHT_PAGE_LOOP _Pragma("unroll 16")

#define GROUP_BARRIER barrier

#define FOR_EACH_BLOCK(tile, x, y)                                 \
    int x = get_global_id(0) * LANES, y = get_global_id(1) * ROWS; \
    if (x < (tile).target_width && y < (tile).target_height)
