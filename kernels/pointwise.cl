// Steps in which a pixel depends only on itself, `x`, and on the same pixel of a second source, `other`.
// FORMULA names the one that is built, and `k` holds its constants. pointwise.rs defines each.

INLINE Floats affine(Floats x, Floats other, float4 k) { return k.s0 * x + k.s1; }
INLINE Floats reflect(Floats x, Floats other, float4 k) { return k.s0 + (k.s1 - x); }
INLINE Floats threshold(Floats x, Floats other, float4 k) { return x > k.s0 ? (Floats)(k.s2) : (Floats)(k.s1); }
INLINE Floats difference(Floats x, Floats other, float4 k) { return k.s0 * (x - other); }
INLINE Floats magnitude(Floats x, Floats other, float4 k) { return fabs(x); }
INLINE Floats product(Floats x, Floats other, float4 k) { return x * other; }
INLINE Floats outlier(Floats x, Floats other, float4 k) { return fabs(other - x) > k.s0 ? x : other; }

INLINE Floats ratio(Floats x, Floats other, float4 k) {
    return GREATER(other, (Floats)(0.0f)) / GREATER(x, (Floats)(k.s0));
}

INLINE Floats fraction(Floats x, Floats other, float4 k) {
    Floats part = LESSER(GREATER((x - k.s0) * k.s1, (Floats)(0.0f)), (Floats)(1.0f));
    if (k.s2 != 1.0f) part = part > 1e-30f ? exp2(k.s2 * log2(GREATER(part, (Floats)(1e-30f)))) : (Floats)(0.0f);
    return k.s3 * part;
}

// In these, which arithmetic.rs defines, either value may be missing. With no second source, `other` is a constant.
#define ARITHMETIC(name, expression)                                                                 \
    INLINE Floats arithmetic_##name(Floats x, Floats other, float4 k) {                              \
        Floats result = expression;                                                                  \
        return is_present(x) & is_present(other) & is_present(result) ? result : (Floats)(NAN); \
    }
ARITHMETIC(add, x + other)
ARITHMETIC(subtract, x - other)
ARITHMETIC(multiply, x * other)
ARITHMETIC(divide, fabs(other) < FLT_MIN ? (Floats)(NAN) : x / other)
ARITHMETIC(min, LESSER(x, other))
ARITHMETIC(max, GREATER(x, other))

#ifdef SECOND
#define OTHER(column, row, whole) \
    load_second_at(SECOND_PAGE + min(row, second_layout.w - 1) * second_layout.y, column, second_layout.z, whole)
#else
#define OTHER(x, y, whole) (Floats)(k.s0)
#endif

#define POINTWISE_BLOCK(whole)                                                                                  \
    UNROLL for (int row = y; row < y + ROWS; row++) {                                                           \
        Floats value = to_floats(load(&tile, source_row(&tile, row + tile.shift_y), x + tile.shift_x, whole)); \
        store_floats(&tile, x, row, FORMULA(value, OTHER(x, row, whole), k), whole);                            \
    }

KERNEL pointwise(TILE_PARAMETERS, float4 k SECOND_PARAMETERS) {
    OPEN_TILE(tile);
    FOR_EACH_BLOCK(tile, x, y) {
        if (is_whole(&tile, x, y, LANES, ROWS)) {
            POINTWISE_BLOCK(true)
        } else {
            POINTWISE_BLOCK(false)
        }
    }
    close_tile(&tile, tally);
}
