// The median of any radius and type. A group takes a square of outputs, and sorts the pixels under it once.
//
// For each column of outputs, a set of bits says which ranks lie in its windows' columns, and likewise for each row.
// A window's pixels are the bits that both have, so its median is found by counting bits, 64 at a time.

// An entry has a key that sorts as its value does, above a byte each for its row and its column.
#define PLACE_BITS 16
#if IN_BITS == 32
typedef ulong Entry;
INLINE Entry key_of(IN value) { return as_uint(value) ^ (as_uint(as_int(value) >> 31) | 0x80000000u); }
INLINE IN value_of(Entry entry) {
    uint key = entry >> PLACE_BITS;
    return as_float(key ^ (as_uint(as_int(~key) >> 31) | 0x80000000u));
}
#else
typedef uint Entry;
INLINE Entry key_of(IN value) { return value - IN_LEAST; }
INLINE IN value_of(Entry entry) { return (int)(entry >> PLACE_BITS) + IN_LEAST; }
#endif

#define DIGITS (1 << DIGIT_BITS)
#define PASSES ((IN_BITS + DIGIT_BITS - 1) / DIGIT_BITS)
#define OWN ((int)get_local_id(0))
#define WAIT_FOR_GROUP GROUP_BARRIER(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

typedef VECTOR(ulong) Words;
typedef VECTOR(long) Longs;

// No pointer here is `restrict`, which would let a compiler move reads across a barrier.

// One pass of a radix sort. Each work-item takes a run of the entries, and has its own count of each digit.
INLINE void sort_by_digit(global const Entry* from, global Entry* to, int count, int shift, local uint* places,
                          local uint* totals) {
    int run = (count + GROUP_WIDTH - 1) / GROUP_WIDTH, first = OWN * run;
    // Every work-item takes every turn: PoCL goes wrong if some can skip both loops.
#define FOR_EACH_OWN(i) TAP_LOOP for (int i = first; i - first < run; i++) if (i < count)
#define PLACE(entry) places[((entry) >> shift & (DIGITS - 1)) * GROUP_WIDTH + OWN]
    for (int digit = 0; digit < DIGITS; digit++) places[digit * GROUP_WIDTH + OWN] = 0;
    FOR_EACH_OWN(i) PLACE(from[i])++;
    WAIT_FOR_GROUP;
    uint before = 0;
#if GROUP_WIDTH > 1
    for (int i = OWN * DIGITS; i < (OWN + 1) * DIGITS; i++) before += places[i];
    totals[OWN] = before;
    WAIT_FOR_GROUP;
    before = 0;
    for (int item = 0; item < OWN; item++) before += totals[item];
#endif
    for (int i = OWN * DIGITS; i < (OWN + 1) * DIGITS; i++) {
        uint own = places[i];
        places[i] = before;
        before += own;
    }
    WAIT_FOR_GROUP;
    FOR_EACH_OWN(i) to[PLACE(from[i])++] = from[i];
    WAIT_FOR_GROUP;
}

// Of `count` entries, at most 64, `sets[i]` gets those whose place along one axis is from i to i + 2 radius.
INLINE void find_sets(global const Entry* entries, int count, int shift, int outputs, int radius, global ulong* sets) {
    for (int i = 0; i < outputs + 2 * radius; i++) sets[i] = 0;
    ulong bit = 1, inside = 0;
    TAP_LOOP for (int i = 0; i < count; i++, bit += bit) sets[entries[i] >> shift & 255] |= bit;
    for (int i = 0; i < 2 * radius; i++) inside ^= sets[i];
    TAP_LOOP for (int i = 0; i < outputs; i++) {
        ulong leaving = sets[i];
        sets[i] = inside ^= sets[i + 2 * radius];
        inside ^= leaving;
    }
}

INLINE Words count_bits(Words bits) {
#ifdef ALIGNED_VECTORS
    return popcount(bits);
#else
    // The built-in takes a CPU's vector apart.
    bits -= bits >> 1 & 0x5555555555555555;
    bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
    bits = (bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f;
    bits += bits >> 8;
    bits += bits >> 16;
    return (bits + (bits >> 32)) & 127;
#endif
}

INLINE Words carry(Words a, Words b, Words c) { return (a & b) | (c & (a ^ b)); }

// Adding seven words bit by bit leaves three to count.
INLINE Words count_run(const Words w[7]) {
    Words left = w[0] ^ w[1] ^ w[2], right = w[3] ^ w[4] ^ w[5];
    Words a = carry(w[0], w[1], w[2]), b = carry(w[3], w[4], w[5]), c = carry(left, right, w[6]);
    return count_bits(left ^ right ^ w[6]) + 2 * count_bits(a ^ b ^ c) + 4 * count_bits(carry(a, b, c));
}

// A search for the bit that has `wanted` more before it. In each lane, it is at `place` or further on.
typedef struct {
    Longs wanted, place;
} Search;

// Moves on by `length` places in the lanes where those hold too few bits, and says which they are.
INLINE Longs pass(Search* search, Words count, int length, Longs is_allowed) {
    Longs rest = search->wanted - VECTOR(as_long)(count), is_passed = is_allowed & (rest >= 0);
    search->wanted = is_passed ? rest : search->wanted;
    search->place += is_passed & length;
    return is_passed;
}

// Narrows the search to a run of words, then to a word, and then to a bit.
INLINE Longs find_rank(global const ulong* columns, global const ulong* row, int words, int pitch, int wanted) {
    Search search = {(Longs)(wanted), (Longs)(0)};
    Words run[RUN], shared[RUN];
    UNROLL for (int i = 0; i < RUN; i++) run[i] = 0;
    Longs is_passed = -1;
    for (int word = 0; word < words && any(is_passed); word += RUN) {
        UNROLL for (int i = 0; i < RUN; i++, columns += pitch, row += pitch) {
            shared[i] = *(global const Words*)columns & *row;
            run[i] = is_passed ? shared[i] : run[i];
        }
        is_passed = pass(&search, count_run(shared), 64 * RUN, is_passed);
    }
    Words bits = run[0];
    is_passed = -1;
    UNROLL for (int i = 1; i < RUN; i++) {
        is_passed = pass(&search, count_bits(run[i - 1]), 64, is_passed);
        bits = is_passed ? run[i] : bits;
    }
    UNROLL for (int length = 32; length > 0; length /= 2) {
        bits = pass(&search, count_bits(bits & ((1ul << length) - 1)), length, -1) ? bits >> length : bits;
    }
    return search.place;
}

// `square` is its width and height, then where a word's sets for the rows start, and the distance between words.
KERNEL median(TILE_PARAMETERS, int radius, int4 square, global Entry* all_entries,
              global ulong* all_sets) {
    OPEN_TILE(tile);
    local uint places[DIGITS * GROUP_WIDTH], totals[GROUP_WIDTH];
    int width = square.x + 2 * radius, height = square.y + 2 * radius, count = width * height;
    int words = (count + 64 * RUN - 1) / (64 * RUN) * RUN, middle = 2 * radius * (radius + 1);
    int across = (tile.target_width + square.x - 1) / square.x, down = (tile.target_height + square.y - 1) / square.y;
    global Entry *entries = all_entries + get_group_id(0) * 2 * count, *sorted = entries + PASSES % 2 * count;
    global ulong* sets = all_sets + get_group_id(0) * words * square.w;

    int share = (across * down + get_num_groups(0) - 1) / get_num_groups(0), first = get_group_id(0) * share;
    for (int index = first; index < min(first + share, across * down); index++) {
        int left = index % across * square.x, top = index / across * square.y;
        for (int y = OWN / ITEMS_ALONG; y < height; y += GROUP_WIDTH / ITEMS_ALONG) {
            global const IN* row = source_row(&tile, top + tile.shift_y + y - radius);
            for (int x = OWN % ITEMS_ALONG; x < width; x += ITEMS_ALONG) {
                IN value = row[min(max(left + tile.shift_x + x - radius, 0), tile.source_width - 1)];
                entries[y * width + x] = key_of(value) << PLACE_BITS | y << 8 | x;
            }
        }
        WAIT_FOR_GROUP;
        for (int pass = 0; pass < PASSES; pass++) {
            sort_by_digit(entries + pass % 2 * count, entries + (pass + 1) % 2 * count, count,
                          PLACE_BITS + pass * DIGIT_BITS, places, totals);
        }
        for (int i = OWN; i < 2 * words; i += GROUP_WIDTH) {
            int word = i / 2, is_down = i % 2;
            find_sets(sorted + 64 * word, min(64, count - 64 * word), 8 * is_down, is_down ? square.y : square.x,
                      radius, sets + word * square.w + is_down * square.z);
        }
        WAIT_FOR_GROUP;
        int2 size = min(square.xy, (int2)(tile.target_width - left, tile.target_height - top));
        for (int y = OWN / ITEMS_ALONG; y < size.y; y += GROUP_WIDTH / ITEMS_ALONG) {
            for (int x = OWN % ITEMS_ALONG * LANES; x < size.x; x += ITEMS_ALONG * LANES) {
                Lanes(long) ranks = {find_rank(sets + x, sets + square.z + y, words, square.w, middle)};
                Lanes(IN) medians;
                UNROLL for (int i = 0; i < LANES; i++) medians.lane[i] = value_of(sorted[ranks.lane[i]]);
                store_samples_anywhere(&tile, left + x, top + y, medians.vector);
            }
        }
        WAIT_FOR_GROUP;
    }
    close_tile(&tile, tally);
}
