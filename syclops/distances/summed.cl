// The sum of |x - y|, or with SQUARED the root of the sum of (x - y)^2.
//
// The difference of two reals is a real and its rounding error. `total` takes what the first gives,
// and the accumulators of FOR_MINOR take what the error adds to that.
#include "abs_diff/difference.cl"
#include "accumulators.h"
#include "sums/results.cl"

#define HAS_FLOATS (x_IS_FLOAT || y_IS_FLOAT)
#if !HAS_FLOATS
#define FOR_MINOR(DO)
#elif SQUARED
#define FOR_MINOR(DO) DO(crossed) DO(errors)
#else
#define FOR_MINOR(DO) DO(errors)
#endif

INLINE Terms terms(Cursor cursor, const Parameters *parameters) {
    Terms all;
    x_vbits x = x_load(cursor);
    y_vbits y = y_load(cursor);
    vmask included = included_lanes(cursor), ordinary;
#if HAS_FLOATS
    vreal a = x_real_value(x), b = y_real_value(y);
    vreal difference = a - b;
    vreal error = rounding_error(a, -b, difference);
    vmask has_error = MASK(error != 0);
    ordinary = x_fits_real(x) & y_fits_real(y);
    if (!SELDOM_ROUNDS || RARELY(ANY(has_error))) {
        // The error is NaN if an operand is not finite, or if the difference overflows.
        vmask is_number = MASK(error == error);
        ordinary &= is_number | ~(x_is_finite(x) & y_is_finite(y));
        has_error &= is_number & ordinary & included;
        error = difference < 0 ? -error : error;
    }
    total_a_vbits size = AS(real_uint, fabs(difference));
#if SQUARED
    all.crossed = crossed_product(size, AS(real_uint, 2 * error), has_error);
    all.errors = errors_product(AS(real_uint, error), AS(real_uint, error), has_error);
#else
    all.errors = errors_value(AS(real_uint, error), has_error);
#endif
#else
    gap_vbits size = integer_gap(x, y, &ordinary);
#endif
    all.total = total_product(size, size, included & ordinary);
    all.hard = included & ~ordinary;
    return all;
}

OUTLINE void add_pair(Fixed sum, Number a, Number b) {
    if (a.kind != FINITE || b.kind != FINITE) {
        add_number(sum, absolute_difference(a, b));
        return;
    }
    b.negative = !b.negative;
    if (SQUARED) {
        add_product(sum, a, a);
        add_product(sum, b, b);
        b.exponent++;
        add_product(sum, a, b);
        return;
    }
    // The sum of the two has the sign of the larger.
    bool is_negative = is_larger(a, b) ? a.negative : b.negative;
    a.negative ^= is_negative;
    b.negative ^= is_negative;
    add_number(sum, a);
    add_number(sum, b);
}

#define HAS_HARD_LANES
INLINE void add_hard(OWN State *state, Cursor cursor, vmask hard, const Parameters *parameters) {
    x_vbits x = x_load(cursor);
    y_vbits y = y_load(cursor);
    for (int lane = 0; lane < LANES; lane++)
        if (LANE(int, hard, lane))
            add_pair(total_fixed(&state->total), x_number(LANE(x_uint, x, lane)),
                     y_number(LANE(y_uint, y, lane)));
}

INLINE out_uint finish(OWN State *state, const Parameters *parameters, int *fault) {
    Fixed sum = total_fixed(&state->total);
#define ABSORB(name) absorb(sum, name##_fixed(&state->name));
    FOR_MINOR(ABSORB)
    Number n;
    if (!is_special_or_zero(sum, 0, &n))
        n = SQUARED ? square_root(leading_bits(sum)) : leading_word(leading_bits(sum));
    return encode(n, out_format(), ROUNDING, OVERFLOW, fault);
}

#define HAS_SHORTCUT
INLINE out_vbits shortcut(const Lanes *lanes, const Parameters *parameters, vmask *settled) {
    *settled = EVERY_LANE;
#if !SQUARED && !HAS_FLOATS
    return source_to_out(AS(ulong, total_as_long(&lanes->total, settled)), settled);
#else
    Estimate sum = total_estimate(&lanes->total);
    sum.high = fabs(sum.high);  // a lane starts at -0
#define ADD_MINOR(name) sum = with_minor(sum, name##_estimate(&lanes->name));
    FOR_MINOR(ADD_MINOR)
#if SQUARED && REAL_BITS == 64
    sum = rooted(sum);
#elif SQUARED
    *settled = NO_LANE;
#endif
    return estimate_to_out(sum, total_specials(&lanes->total), settled);
#endif
}
