// Names for vectors of LANES values. Every program starts with this file.

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define VECTOR(name) JOIN(name, LANES)

// A vector whose lanes can be indexed.
#define Lanes(type)          \
    union {                  \
        VECTOR(type) vector; \
        type lane[LANES];    \
    }

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")
