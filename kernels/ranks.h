// Finds the value of any rank among any number of values, without sorting them: one bit after another, by counting.
//
// A key is a whole number that orders as its value does. A missing value has NO_KEY, which is above all others.

typedef VECTOR(uint) Keys;
#define NO_KEY 0xffffffffu
#define SIGN_BIT 0x80000000u

INLINE Keys key_of_float(Floats value) {
    Keys flipped = VECTOR(as_uint)(VECTOR(as_int)(value) >> 31) | SIGN_BIT;
    return is_present(value) ? VECTOR(as_uint)(value) ^ flipped : (Keys)(NO_KEY);
}

INLINE Floats float_of_key(Keys key) {
    return VECTOR(as_float)(key ^ (VECTOR(as_uint)(~VECTOR(as_int)(key) >> 31) | SIGN_BIT));
}

#ifdef IN_MOST
INLINE Keys key_of(InVector value) { return VECTOR(as_uint)(VECTOR(convert_int)(value) - (IN_LEAST)); }
INLINE Floats value_of(Keys key) { return to_floats(VECTOR(as_int)(key) + (IN_LEAST)); }
#else
#define key_of key_of_float
#define value_of float_of_key
#endif

// The file that follows this one says what the values are, and counts those whose keys are below a limit. A true
// comparison is -1, so counts run downwards and are negated at the end: Oclgrind gets a subtracted one wrong.
typedef struct Values Values;
INLINE Ints count_below(const Values* values, Keys limit);

// The least value has rank 0. Keys have so many bits.
INLINE Keys key_of_rank(const Values* values, Ints rank, int bits) {
    Keys found = 0;
    NO_UNROLL for (int bit = bits - 1; bit >= 0; bit--) {
        Keys higher = found | 1u << bit;
        found = count_below(values, higher) <= rank ? higher : found;
    }
    return found;
}
