// Steps in which a pixel depends only on itself, `x`, and on the same pixel of a second source, `other`.
// FORMULA names the one that is built, and `k` holds its constants. pointwise.rs defines each.

INLINE Floats affine(Floats x, Floats other, float4 k) { return k.s0 * x + k.s1; }
INLINE Floats reflect(Floats x, Floats other, float4 k) { return k.s0 + (k.s1 - x); }
INLINE Floats threshold(Floats x, Floats other, float4 k) { return x > k.s0 ? (Floats)(k.s2) : (Floats)(k.s1); }
INLINE Floats difference(Floats x, Floats other, float4 k) { return k.s0 * (x - other); }
INLINE Floats magnitude(Floats x, Floats other, float4 k) { return fabs(x); }
INLINE Floats product(Floats x, Floats other, float4 k) { return x * other; }
INLINE Floats sum_of_both(Floats x, Floats other, float4 k) { return x + other; }
INLINE Floats excess(Floats x, Floats other, float4 k) { return GREATER(x - other, (Floats)(0.0f)); }
INLINE Floats shortfall(Floats x, Floats other, float4 k) { return other + LESSER(x, (Floats)(0.0f)); }
INLINE Floats relit(Floats x, Floats other, float4 k) { return other * (k.s0 / GREATER(x, (Floats)(k.s1))); }
INLINE Floats mask(Floats x, Floats other, float4 k) { return other > x ? (Floats)(255.0f) : (Floats)(0.0f); }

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

INLINE Floats positive(Floats x) { return GREATER(x, (Floats)(0.0f)); }

// `k` starts with a noise model's base, its deviation there, and its growth.
INLINE Floats deviation_at(Floats x, float4 k) { return k.s1 * sqrt(1.0f + k.s2 * positive(x - k.s0)); }
INLINE Floats above_noise(Floats x, Floats other, float4 k) { return x + 3.0f * deviation_at(x, k); }

INLINE Floats below_noise(Floats x, Floats other, float4 k) {
    Floats margin = 3.0f * deviation_at(x, k);
    return x - GREATER(margin, k.s3 * x);
}

INLINE Floats background_floor(Floats x, Floats other, float4 k) {
    Floats lowered = x - 6.0f * positive(other - x - deviation_at(x, k));
    return GREATER(lowered, -positive(-x));
}

INLINE Floats root_scale(Floats x, Floats other, float4 k) {
    Floats height = x - k.s0;
    return 2.0f * height / (1.0f + sqrt(1.0f + k.s1 * positive(height)));
}

// In this form, a pixel that was not changed has lost exactly nothing, however bright it is.
INLINE Floats linear_loss(Floats x, Floats other, float4 k) {
    return other - x + 0.25f * k.s0 * (positive(other) + positive(x)) * (positive(other) - positive(x));
}

INLINE Floats linear_scale(Floats x, Floats other, float4 k) {
    Floats level = k.s0 + (x + 0.25f * k.s1 * positive(x) * positive(x));
    Floats room = positive(LESSER(level - k.s2, k.s3 - level));
    return level + LESSER(GREATER(other, -room), room);
}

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
