// A value known to about twice a real's precision, and rounding it where that is enough.
#ifndef ESTIMATE_CL
#define ESTIMATE_CL
#include "number.cl"

// Adding -0.0 changes nothing, not even the sign of a zero.
#define NO_TERM (-(real)0)

// The value lies within `slack` of high + low, and high is that sum rounded.
typedef struct { vreal high, low, slack; } Estimate;

INLINE Estimate estimate_of(vreal first, vreal second, vreal slack) {
    Estimate e;
    e.high = second == 0 ? first : first + second;  // adding +0 would turn -0 into +0
    e.low = rounding_error(first, second, e.high);
    e.slack = slack;
    return e;
}

// The sum of two values, of which the second is at most about the first's last place.
INLINE Estimate with_minor(Estimate e, Estimate minor) {
    vreal low = e.low + minor.high;
    vreal left_out = fabs(rounding_error(e.low, minor.high, low)) + fabs(minor.low);
    // Doubling covers the roundings of the slack itself.
    return estimate_of(e.high, low, 2 * (e.slack + minor.slack + left_out));
}

// Returns a real that rounds as the value does, to a float of so many digits. Where the estimate is
// too loose to be sure of that, it clears `settled`. docs/proofs.md, "Rounding an estimate".
INLINE vreal settle(Estimate e, int digits, vmask *settled) {
    vreal margin = 2 * e.slack + fabs(e.low) * power_of_two(2 - REAL_DIGITS);
    vmask is_sharp = MASK(e.slack == 0);
    if (digits == REAL_DIGITS) {
        vmask is_clear =
            MASK((e.high + (e.low + margin) == e.high) & (e.high + (e.low - margin) == e.high));
        *settled &= (is_sharp | is_clear) & MASK(fabs(e.low) <= REAL_MAX);
        return e.high;
    }
    // Narrow values, and the ties between them, end in at least this many zero bits. `high` must be
    // three places or more from any of them. Adding 2 turns the nearer places, -2 to 2, into tails
    // of 0 to 4.
    int zero_bits = REAL_DIGITS - digits - 1;
    VECTOR(real_uint) tail = (AS(real_uint, e.high) + 2) & (real_uint)low_bits(zero_bits);
    vmask is_clear = MASK((tail > 4) & (margin <= fabs(e.high) * power_of_two(-REAL_DIGITS)));
    *settled &= (is_sharp | is_clear) & MASK(fabs(e.low) <= REAL_MAX);
    return round_to_odd(e.high, e.low);
}

// Only a double's quotient and root are correctly rounded on every device.
// docs/proofs.md, "Quotients and roots".
#if REAL_BITS == 64
// The bounds below assume that nothing underflows or overflows, so a value that is near either end
// of the range gets an infinite slack.
INLINE vreal unless_extreme(vreal slack, vreal value) {
    vreal size = fabs(value);
    return (size == 0) | ((size > 0x1p-800) & (size < 0x1p800)) ? slack : (vreal)INFINITY;
}

// For a divisor of at most 2^53.
INLINE Estimate divided(Estimate e, vreal divisor) {
    vreal quotient = e.high / divisor;
    vreal remainder = fma(-quotient, divisor, e.high);
    vreal rest = remainder + e.low;
    vreal correction = rest / divisor;
    vmask is_exact = IS_EXACT_SUM(remainder, e.low, rest) &
                     MASK(fma(correction, divisor, -rest) == 0) &
                     MASK((rest == 0) | (fabs(rest) > 0x1p-900));
    vreal slack =
        SELECT(long, is_exact, (vreal)0, fabs(quotient) * 0x1p-102) + e.slack / divisor * 2;
    // A slack that has underflowed to zero must not pass for an exact result.
    slack = (e.slack != 0) & (slack == 0) ? (vreal)INFINITY : slack;
    return estimate_of(quotient, correction, unless_extreme(slack, e.high));
}

INLINE Estimate rooted(Estimate e) {
    vreal root = sqrt(e.high);
    vreal remainder = fma(-root, root, e.high);
    vreal rest = remainder + e.low;
    vlong is_exact = (remainder == 0) & (e.low == 0) & (e.slack == 0);
    vreal slack = is_exact ? (vreal)0 : root * 0x1p-102 + 2 * e.slack / root;
    vreal correction = rest == 0 ? rest : rest / (2 * root);
    return estimate_of(root, correction, unless_extreme(slack, e.high));
}

// count * squares - total^2. docs/proofs.md, "The variance".
INLINE Estimate spread_of(Estimate total, Estimate squares, vreal count) {
    vreal first = count * squares.high;
    vreal second = total.high * total.high;
    vreal gap = first - second;
    // `small` collects what those three steps rounded off, and what the low parts contribute.
    vreal small = fma(count, squares.high, -first) - fma(total.high, total.high, -second);
    small +=
        rounding_error(first, -second, gap) + (count * squares.low - 2 * total.high * total.low);
    vreal inherited = count * squares.slack + total.slack * (2 * fabs(total.high) + total.slack);
    return estimate_of(gap, small,
                       unless_extreme((first + second) * 0x1p-100 + 2 * inherited, first));
}
#endif
#endif
