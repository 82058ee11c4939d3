// The CPU schedule: a group is one work-item, which walks a row of wide blocks in the caller's own memory.

// Vectors wider than a register would bury the log in warnings about calls, which are all inlined.
#ifdef __has_warning
#if __has_warning("-Wpsabi")
#pragma clang diagnostic ignored "-Wpsabi"
#endif
#endif

// Through a pointer of small alignment, a load is one instruction; `vloadn` is several on PoCL.
#define IN_A_ROW __attribute__((aligned(1)))

// Values are never NaN, so a comparison will do. `min` and `max` are slower on floats.
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))

// Unrolling the rare paths would double the build time.
#define EDGE_LOOP _Pragma("nounroll")
#define TAP_LOOP _Pragma("nounroll")
#define PAGE_LOOP
#define LIGHT_PAGE_LOOP

#define GROUP_BARRIER(fence)

#define FOR_EACH_BLOCK(tile, x, y) for (int x = 0, y = get_global_id(1) * ROWS; x < (tile).target_width; x += LANES)
