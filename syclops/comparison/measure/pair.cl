// Measuring how far x, the actual value, lies from y, the expected one: one lane exactly, for any
// two dtypes, or all lanes that fit a real.
#ifndef PAIR_CL
#define PAIR_CL
#include "_skeletons/operation.cl"

// Whether a real has enough digits for every difference between the two dtypes' values.
#define SUBTRACTS_EXACTLY (max(x_TOP, y_TOP) + 1 - min(x_UNIT, y_UNIT) <= REAL_DIGITS)
#define SAME_DTYPE                                                           \
    (x_BITS == y_BITS && x_DIGITS == y_DIGITS && x_IS_FLOAT == y_IS_FLOAT && \
     x_IS_SIGNED == y_IS_SIGNED)
// The distance in steps when y rounds to an infinity. No allowance reaches it.
#define ENDLESS_STEPS ULONG_MAX

#define MOST_TERMS 8
#define BITS_PER_ROUND 48

// The sign of the exact sum of some finite terms: term i takes part if bit i of `which` is set.
//
// Each round moves the next bits of every term, from the top, out of `rest` and into `total`, which
// counts in units of 2^unit. What is left of each term is then less than one unit. So once the
// total is MOST_TERMS units from zero, the rest cannot change its sign.
OUTLINE int sign_of_sum(const Number *terms, int count, int which) {
    ulong rest[MOST_TERMS];
    for (int i = 0; i < count; i++) rest[i] = (which >> i) & 1 ? terms[i].digits : 0;
    long total = 0;
    int unit = 0;
    while (total > -MOST_TERMS && total < MOST_TERMS) {
        int top = INT_MIN;
        for (int i = 0; i < count; i++)
            if (rest[i]) top = max(top, terms[i].exponent + 64 - (int)clz(rest[i]));
        if (top == INT_MIN) break;
        // While the total is zero, it can skip straight to the highest bit that is left.
        unit = (total ? unit : top) - BITS_PER_ROUND;
        total *= 1L << BITS_PER_ROUND;
        for (int i = 0; i < count; i++) {
            int shift = unit - terms[i].exponent;
            if (!rest[i] || shift >= 64) continue;
            long part = shift < 0 ? rest[i] << -shift : rest[i] >> shift;
            rest[i] &= low_bits(max(shift, 0));
            total += terms[i].negative ? -part : part;
        }
    }
    return (total > 0) - (total < 0);
}

// Writes two terms whose sum is |a - e|, or its negative.
INLINE void distance_terms(Number *terms, Number a, Number e, bool negative) {
    terms[0] = a;
    terms[1] = e;
    terms[1].negative ^= 1;
    bool a_is_below_e = sign_of_sum(terms, 2, low_bits(2)) < 0;
    int flip = a_is_below_e != negative;
    terms[0].negative ^= flip;
    terms[1].negative ^= flip;
}

// Steps of a's float format between finite values, e being rounded to that format first.
INLINE ulong steps_apart(Number a, Number e, Format format) {
    bool inexact;
    ulong from = float_steps(a, format, ROUND_NEAREST, &inexact);
    ulong to = float_steps(e, format, ROUND_NEAREST, &inexact);
    if (to > largest_float_bits(format)) return ENDLESS_STEPS;
    return a.negative == e.negative ? max(from, to) - min(from, to) : from + to;
}

// Lanes of steps are as narrow as x allows, and have all bits set for ENDLESS_STEPS.
#if x_BITS == 64
#define steps_sint long
#define steps_uint ulong
#else
#define steps_sint int
#define steps_uint uint
#endif
typedef VECTOR(steps_uint) vsteps;

INLINE vsteps lanes_steps_apart(x_vbits x, y_vbits y, vreal e) {
#if x_IS_FLOAT && x_BITS <= REAL_BITS
    // A float's bits without its sign count the steps from zero to it.
    vsteps from = CONVERT(steps_uint, x_magnitude(x)), to = CONVERT(steps_uint, y_magnitude(y));
    vmask endless = NO_LANE;
    if (!SAME_DTYPE) {
        to = CONVERT(steps_uint, nearest_steps(e, x_format()));
        endless = MASK(nearest_steps(e, x_format()) > (real_uint)largest_float_bits(x_format()));
    }
    vmask x_negative = MASK(AS(x_sint, x) < (x_sint)0);
    vmask y_negative = y_IS_SIGNED ? MASK(AS(y_sint, y) < (y_sint)0) : NO_LANE;
    vmask opposite = x_negative ^ y_negative;
    vsteps steps = SELECT(steps_sint, opposite, from + to, max(from, to) - min(from, to));
    return SELECT(steps_sint, endless, ~(vsteps)0, steps);
#else
    return 0;
#endif
}

// |a - e| is exactly fabs(a - e) plus this, unless the subtraction overflows.
INLINE vreal distance_error(vreal a, vreal e) {
    if (SUBTRACTS_EXACTLY) return 0;
    vreal error = rounding_error(a, -e, a - e);
    return a < e ? -error : error;
}
#endif
