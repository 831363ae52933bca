// The wide evaluator: ball arithmetic on 192-bit floats, in integers. It needs no float64.
//
// A Ball is a midpoint and a radius. Every operation widens the radius by what it rounds off, so the
// true value of any formula lies in its result, and an exact result has radius zero.
#ifndef BALL_CL
#define BALL_CL
#include "number.cl"

#define BALL_BITS 192

// (high, middle, low) * 2^exponent, with the top bit set unless all are zero.
typedef struct {
    ulong high, middle, low;
    int exponent, negative;
    float radius;  // in units of 2^exponent
} Ball;

// Radii are floats. This covers the few roundings in working one out.
#define GENEROUSLY(radius) ((radius) * 0x1.0001p0f)

INLINE bool has_no_digits(Ball a) { return a.high == 0; }

INLINE bool is_exact_zero(Ball a) { return has_no_digits(a) && a.radius == 0; }

// Whether every value in the ball has the midpoint's sign, and is within a factor of two of it.
INLINE bool is_sharp(Ball a) { return a.radius < INFINITY && (a.radius == 0 || !has_no_digits(a)); }

// floor(log2 |a|) of the midpoint.
INLINE int ball_top(Ball a) { return a.exponent + BALL_BITS - 1; }

// radius * 2^shift, never lost to underflow.
INLINE float moved(float radius, int shift) {
    if (radius == 0) return 0;
    if (shift > 120) return INFINITY;
    return max(radius * as_float((max(shift, -126) + 127) << 23), 0x1p-20f);
}

OUTLINE Ball normalise(Ball a) {
    if (!(a.high | a.middle | a.low)) return a;
    int shift = 0;
    for (; a.high == 0; shift += 64) {
        a.high = a.middle;
        a.middle = a.low;
        a.low = 0;
    }
    int bits = clz(a.high);
    a.high = a.high << bits | a.middle >> 1 >> (63 - bits);
    a.middle = a.middle << bits | a.low >> 1 >> (63 - bits);
    a.low <<= bits;
    a.exponent -= shift + bits;
    a.radius = moved(a.radius, shift + bits);
    return a;
}

// For a finite number without a sticky bit.
INLINE Ball ball_of(Number n) {
    Ball a = {n.digits, 0, 0, n.exponent - 128, n.negative, 0};
    return normalise(a);
}

INLINE Ball ball_of_long(long value) { return ball_of(finite_number(abs(value), 0, value < 0)); }

INLINE Ball negated(Ball a) {
    a.negative ^= 1;
    return a;
}

INLINE Ball times_two_to(Ball a, int power) {
    a.exponent += power;
    return a;
}

// Lets the ball hold anything within 2^power more.
INLINE Ball widened(Ball a, int power) {
    if (is_exact_zero(a)) a.exponent = power;
    a.radius = GENEROUSLY(a.radius + moved(1, power - a.exponent));
    return a;
}

// Moves the digits down, and tells whether any that were set fell off.
INLINE bool shift_down(Ball *a, int shift) {
    ulong lost = 0;
    for (shift = min(shift, BALL_BITS); shift >= 64; shift -= 64) {
        lost |= a->low;
        a->low = a->middle;
        a->middle = a->high;
        a->high = 0;
    }
    lost |= a->low << 1 << (63 - shift);
    a->low = a->low >> shift | a->middle << 1 << (63 - shift);
    a->middle = a->middle >> shift | a->high << 1 << (63 - shift);
    a->high >>= shift;
    return lost != 0;
}

INLINE bool digits_below(Ball a, Ball b) {
    return a.high != b.high       ? a.high < b.high
           : a.middle != b.middle ? a.middle < b.middle
                                  : a.low < b.low;
}

// These two work modulo 2^192. The first returns the carry.
INLINE bool add_digits_of(Ball *a, Ball b) {
    ulong low = a->low + b.low, middle = a->middle + b.middle + (low < b.low);
    ulong carry = low < b.low ? middle <= b.middle : middle < b.middle;
    ulong high = a->high + b.high + carry;
    a->low = low;
    a->middle = middle;
    a->high = high;
    return carry ? high <= b.high : high < b.high;
}

INLINE void subtract_digits_of(Ball *a, Ball b) {
    ulong borrow = a->low < b.low;
    a->high -= b.high + (borrow ? a->middle <= b.middle : a->middle < b.middle);
    a->middle -= b.middle + borrow;
    a->low -= b.low;
}

OUTLINE Ball plus(Ball a, Ball b) {
    if (is_exact_zero(b)) return a;
    if (is_exact_zero(a)) return b;
    bool swap = a.exponent != b.exponent ? a.exponent < b.exponent : digits_below(a, b);
    Ball large = swap ? b : a, small = swap ? a : b;
    int shift = large.exponent - small.exponent;
    large.radius += moved(small.radius, -shift) + shift_down(&small, shift);
    if (large.negative != small.negative) {
        if (digits_below(large, small)) {  // only if it has no digits
            small.exponent = large.exponent;
            small.radius = large.radius;
            large = small;
        } else {
            subtract_digits_of(&large, small);
        }
    } else if (add_digits_of(&large, small)) {
        large.radius = large.radius / 2 + shift_down(&large, 1);
        large.high |= 1UL << 63;
        large.exponent++;
    }
    large.radius = GENEROUSLY(large.radius);
    if (large.radius == 0 && !(large.high | large.middle | large.low)) large.negative = 0;
    return normalise(large);
}

INLINE Ball minus(Ball a, Ball b) { return plus(a, negated(b)); }

// At least the digits over 2^192, even with a finite radius added.
INLINE float fullness(Ball a) { return ((int)(a.high >> 48) + 2) * 0x1p-16f; }

OUTLINE Ball times(Ball a, Ball b) {
    ulong left[3] = {a.low, a.middle, a.high}, right[3] = {b.low, b.middle, b.high}, words[6];
#pragma unroll
    for (int i = 0; i < 3; i++) {
        ulong carry = 0;
#pragma unroll
        for (int j = 0; j < 3; j++) {
            ulong low = left[i] * right[j], high = mul_hi(left[i], right[j]);
            ulong sum = low + (i ? words[i + j] : 0), total = sum + carry;
            carry = high + (sum < low) + (total < sum);
            words[i + j] = total;
        }
        words[i + 3] = carry;
    }
    Ball product = {
        words[5], words[4], words[3], a.exponent + b.exponent + BALL_BITS, a.negative != b.negative,
        0};
    if (is_exact_zero(a) || is_exact_zero(b)) return product;
    product.radius = GENEROUSLY(a.radius * fullness(b) + b.radius * fullness(a));
    if (has_no_digits(product)) return product;
    product = normalise(product);
    if (product.exponent < a.exponent + b.exponent + BALL_BITS) {
        product.low |= words[2] >> 63;
        words[2] <<= 1;
    }
    product.radius = GENEROUSLY(product.radius + ((words[2] | words[1] | words[0]) != 0));
    return product;
}

// For a divisor from 1 to 2^32.
OUTLINE Ball over_integer(Ball a, ulong divisor) {
    ulong words[4] = {a.high, a.middle, a.low, 0}, remainder = 0;
    for (int i = 0; i < 4; i++) {
        ulong upper = remainder << 32 | words[i] >> 32;
        ulong lower = upper % divisor << 32 | (uint)words[i];
        words[i] = upper / divisor << 32 | lower / divisor;
        remainder = lower % divisor;
    }
    if (has_no_digits(a)) return a;
    int bits = clz(words[0]);
    Ball quotient = {words[0], words[1], words[2], a.exponent, a.negative, 0};
    quotient = normalise(quotient);
    quotient.low |= words[3] >> 1 >> (63 - bits);
    quotient.radius = GENEROUSLY(a.radius * ((float)(1UL << bits) / (float)divisor) +
                                 ((remainder | words[3] << bits) != 0));
    return quotient;
}

// For a divisor other than zero.
OUTLINE Ball over(Ball a, Ball b) {
    Ball quotient = {0, 0, 0, a.exponent - b.exponent - (BALL_BITS - 1), a.negative != b.negative,
                     0};
    bool carry = false;
    for (int count = 0; !has_no_digits(b) && count <= BALL_BITS && !(quotient.high >> 63);
         count++) {
        bool fits = carry || !digits_below(a, b);
        if (fits) subtract_digits_of(&a, b);
        add_digits_of(&quotient, quotient);
        quotient.low |= fits;
        carry = add_digits_of(&a, a);
        quotient.exponent -= count == BALL_BITS;
    }
    // The digits of each are between 2^191 and 2^192, so relative errors at most double.
    float inherited = has_no_digits(quotient) ? a.radius : a.radius + b.radius;
    quotient.radius = GENEROUSLY(2 * inherited + (carry || a.high | a.middle | a.low));
    if (has_no_digits(b) || !is_sharp(b)) quotient.radius = INFINITY;
    return quotient;
}

// For a ball that is not negative. Each of Newton's steps doubles the 63 bits of a guess.
OUTLINE Ball root_of(Ball a) {
    if (has_no_digits(a)) {
        a.radius = a.radius == 0 ? 0 : INFINITY;
        return a;
    }
    int odd = (a.exponent + BALL_BITS) & 1, half_power = (a.exponent + BALL_BITS + odd) / 2;
    ulong high = a.high >> odd, low = a.middle >> odd | (odd ? a.high << 63 : 0), first = 0;
    for (int bit = 63; bit >= 0; bit--) {
        ulong trial = first | 1UL << bit, upper = mul_hi(trial, trial);
        first = upper < high || (upper == high && trial * trial <= low) ? trial : first;
    }
    Ball root = ball_of(finite_number(first, half_power - 64, 0));
    if (is_exact_zero(minus(a, times(root, root)))) return root;
    for (int step = 0; step < 2; step++) {
        root.radius = 0;
        root = times_two_to(plus(root, over(a, root)), -1);
    }
    root.radius = GENEROUSLY(2 * root.radius + 1);
    return root;
}

INLINE Number midpoint(Ball a) {
    Number n = {a.high, a.exponent + 128, a.negative, (a.middle | a.low) != 0, FINITE};
    return n;
}

// One end of a ball, as an exact one.
INLINE Ball end_of(Ball a, bool upper) {
    Ball reach =
        ball_of(decode(as_uint(GENEROUSLY(a.radius) + 2), (Format){32, 24, -149, 1, 1, 1}));
    if (a.radius == 0) return a;
    reach = times_two_to(reach, a.exponent);
    a.radius = 0;
    a = plus(a, upper ? reach : negated(reach));  // the 2 covers this rounding
    a.radius = 0;
    return a;
}

// The sum of two exact balls, to 64 bits and a sticky one. However small the second is, it decides
// on which side of the first the sum lies.
OUTLINE Number sticky_sum(Ball a, Ball b) {
    if (has_no_digits(a) || has_no_digits(b)) return midpoint(plus(a, b));
    bool swap = a.exponent != b.exponent ? a.exponent < b.exponent : digits_below(a, b);
    Ball large = swap ? b : a, small = swap ? a : b;
    int shift = large.exponent - small.exponent;
    if (shift < 2 && a.negative != b.negative) {
        // They may cancel, so the one bit that falls off is taken from what is left.
        Ball last = ball_of(finite_number(small.low & shift, small.exponent, small.negative));
        small.low &= ~(ulong)shift;
        large = plus(large, small);
        if (!has_no_digits(last) &&
            (has_no_digits(large) || large.exponent <= last.exponent + BALL_BITS - 1))
            return midpoint(plus(large, last));
        if (has_no_digits(last)) return midpoint(large);
        small = last;
        shift = large.exponent - small.exponent;
    }
    // The sum is cut towards zero, and is a little more if anything fell off.
    bool lost = shift_down(&small, shift), carry = false;
    if (large.negative == small.negative) carry = add_digits_of(&large, small);
    else subtract_digits_of(&large, small);
    if (lost && large.negative != small.negative)
        subtract_digits_of(&large, (Ball){0, 0, 1, 0, 0, 0});
    if (carry) {
        lost |= shift_down(&large, 1);
        large.high |= 1UL << 63;
        large.exponent++;
    }
    Number n = midpoint(normalise(large));
    n.sticky |= lost;
    return n;
}

// The bits of base + tail in a format. `fault` is FAULT_UNDECIDED if the ends round differently.
OUTLINE ulong round_ball(Ball base, Ball tail, Format f, int rounding, int overflow, int *fault) {
    if (base.radius != 0) {
        tail = plus(base, tail);
        base = ball_of_long(0);
    }
    ulong ends[2];
    int faults[2] = {FAULT_NONE, FAULT_NONE};
    for (int end = 0; end < 2 && tail.radius < INFINITY; end++)
        ends[end] =
            encode(sticky_sum(base, end_of(tail, end)), f, rounding, overflow, faults + end);
    if (!(tail.radius < INFINITY) || ends[0] != ends[1] || faults[0] != faults[1]) {
        *fault = FAULT_UNDECIDED;
        return 0;
    }
    if (faults[0] != FAULT_NONE) *fault = faults[0];
    return ends[0];
}
#endif
