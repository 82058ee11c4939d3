// Complex vectors, and Fourier transforms of 2, 3, 4, 5, 7 and 8 of them.

// LANES complex numbers: the real parts, and then the imaginary ones.
typedef JOIN(float, WAVE_FLOATS) Wave;

// Exchanging the parts before and after a transform turns it into its inverse.
INLINE Wave exchanged(Wave value) { return (Wave)(value.hi, value.lo); }

INLINE Wave times_minus_i(Wave value) { return (Wave)(value.hi, -value.lo); }

// Turns it back by an eighth of a turn.
INLINE Wave times_one_eighth(Wave value) { return (value + times_minus_i(value)) * M_SQRT1_2_F; }

INLINE Wave times(Wave value, Floats real, Floats imaginary) {
    return (Wave)(value.lo * real - value.hi * imaginary, value.hi * real + value.lo * imaginary);
}

INLINE Wave turned(Wave value, float2 factor) { return times(value, (Floats)(factor.x), (Floats)(factor.y)); }

// The cosine and the sine of each whole number of thirds, fifths and sevenths of a turn, up to half a turn.
constant float COSINES[3][3] = {
    {-0.5f}, {0.309016994f, -0.809016994f}, {0.623489802f, -0.222520934f, -0.900968868f}};
constant float SINES[3][3] = {
    {0.866025404f}, {0.951056516f, 0.587785252f}, {0.781831482f, 0.974927912f, 0.433883739f}};

INLINE void transform_odd(Wave* values, int radix) {
    int pairs = radix / 2;
    Wave first = values[0], sums[3], differences[3];
    UNROLL for (int pair = 0; pair < 3; pair++) {
        if (pair >= pairs) continue;
        sums[pair] = values[pair + 1] + values[radix - 1 - pair];
        differences[pair] = times_minus_i(values[pair + 1] - values[radix - 1 - pair]);
        values[0] += sums[pair];
    }
    UNROLL for (int frequency = 1; frequency <= 3; frequency++) {
        if (frequency > pairs) continue;
        Wave even = first, odd = (Wave)(-0.0f);
        UNROLL for (int pair = 0; pair < 3; pair++) {
            if (pair >= pairs) continue;
            int steps = (pair + 1) * frequency % radix;
            int folded = steps <= pairs ? steps : radix - steps;
            even += sums[pair] * COSINES[pairs - 1][folded - 1];
            odd += differences[pair] * (steps <= pairs ? SINES[pairs - 1][folded - 1] : -SINES[pairs - 1][folded - 1]);
        }
        values[frequency] = even + odd;
        values[radix - frequency] = even - odd;
    }
}

INLINE void transform_two(Wave* first, Wave* second) {
    Wave difference = *first - *second;
    *first += *second;
    *second = difference;
}

INLINE void transform_four(Wave* values) {
    Wave a = values[0], b = values[1], c = values[2], d = values[3];
    transform_two(&a, &c);
    transform_two(&b, &d);
    d = times_minus_i(d);
    transform_two(&a, &b);
    transform_two(&c, &d);
    values[0] = a, values[1] = c, values[2] = b, values[3] = d;
}

INLINE void transform_eight(Wave* values) {
    Wave even[4], odd[4];
    UNROLL for (int i = 0; i < 4; i++) even[i] = values[2 * i], odd[i] = values[2 * i + 1];
    transform_four(even);
    transform_four(odd);
    odd[1] = times_one_eighth(odd[1]);
    odd[2] = times_minus_i(odd[2]);
    odd[3] = times_minus_i(times_one_eighth(odd[3]));
    UNROLL for (int i = 0; i < 4; i++) values[i] = even[i] + odd[i], values[i + 4] = even[i] - odd[i];
}

// Callers pass a constant radix.
INLINE void transform(Wave* values, int radix) {
    if (radix == 2) {
        transform_two(values, values + 1);
    } else if (radix == 4) {
        transform_four(values);
    } else if (radix == 8) {
        transform_eight(values);
    } else {
        transform_odd(values, radix);
    }
}
