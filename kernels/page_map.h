// Where the pixels of the target lie in their page of the input. page_maps.rs defines it.
// A place has whole pixels in its upper 32 bits, and the way to the next in the lower ones.

typedef struct {
    long x, y;
    long x_per_column, y_per_column;
    long x_per_row, y_per_row;
    long is_placed, lift_bits;
} PageMap;

// `map_stride` is 0 where one map serves all pages. `page` is where the source starts in the input, and the input's size.
#define MAP_PARAMETERS global const PageMap* restrict maps, int map_stride, int4 page

INLINE long place_x(const PageMap* map, int x, int y) { return map->x + x * map->x_per_column + y * map->x_per_row; }
INLINE long place_y(const PageMap* map, int x, int y) { return map->y + x * map->y_per_column + y * map->y_per_row; }

// It is added to every value.
INLINE float lift_of(const PageMap* map) { return as_float((uint)map->lift_bits); }

INLINE int whole_of(long place) { return (int)(place >> 32); }
INLINE int nearest_to(long place) { return whole_of(place + 0x80000000L); }
INLINE float fraction_of(long place) { return (int)((uint)place >> 16) * (1.0f / 65536.0f); }

// Of each lane, given the first one's place. The whole pixels overflow, and are not missed.
INLINE Floats fractions_from(long first, long per_column) {
    VECTOR(uint) parts = (uint)first + VECTOR(as_uint)(lane_numbers()) * (uint)per_column;
    return to_floats(VECTOR(as_int)(parts >> 16)) * (1.0f / 65536.0f);
}

INLINE bool is_inside(int x, int y, int4 page) { return (uint)x < (uint)page.z && (uint)y < (uint)page.w; }

// The edge repeats.
INLINE float input_at(const Tile* tile, int x, int y, int4 page) {
    return source_row(tile, y - page.y)[clamp(x - page.x, 0, tile->source_width - 1)];
}
