// The wide evaluator: ball arithmetic on 192-bit floats, in integers. It needs no float64.
//
// A Ball is a midpoint and a radius. Every operation widens the radius by what it rounds off, so
// the true value of any formula lies in its result, and an exact result has radius zero.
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

// At least radius * 2^shift. A radius other than zero stays at 2^-20 or more, so that it cannot
// underflow and make its ball look exact.
INLINE float shifted_radius(float radius, int shift) {
    if (radius == 0) return 0;
    if (shift > 120) return INFINITY;
    int normal_shift = max(shift, 1 - FLOAT_BIAS);
    float factor = as_float((normal_shift + FLOAT_BIAS) << FLOAT_FRACTION_BITS);
    return max(radius * factor, 0x1p-20f);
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
    a.high = (a.high << bits) | carried_up(a.middle, bits);
    a.middle = (a.middle << bits) | carried_up(a.low, bits);
    a.low <<= bits;
    a.exponent -= shift + bits;
    a.radius = shifted_radius(a.radius, shift + bits);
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

// Adds at least 2^power to the radius.
INLINE Ball widened(Ball a, int power) {
    if (is_exact_zero(a)) a.exponent = power;
    a.radius = GENEROUSLY(a.radius + shifted_radius(1, power - a.exponent));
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
    lost |= carried_down(a->low, shift);
    a->low = (a->low >> shift) | carried_down(a->middle, shift);
    a->middle = (a->middle >> shift) | carried_down(a->high, shift);
    a->high >>= shift;
    return lost != 0;
}

INLINE bool digits_below(Ball a, Ball b) {
    if (a.high != b.high) return a.high < b.high;
    if (a.middle != b.middle) return a.middle < b.middle;
    return a.low < b.low;
}

// Returns a + b + *carry, and leaves the new carry. A sum has wrapped if it is below an addend.
INLINE ulong add_words(ulong a, ulong b, ulong *carry) {
    ulong sum = a + b;
    ulong total = sum + *carry;
    *carry = (sum < a) | (total < sum);
    return total;
}

// These three work modulo 2^192. The first two return the carry.
INLINE bool add_digits_of(Ball *a, Ball b) {
    ulong carry = 0;
    a->low = add_words(a->low, b.low, &carry);
    a->middle = add_words(a->middle, b.middle, &carry);
    a->high = add_words(a->high, b.high, &carry);
    return carry;
}

// This shifts, because NVIDIA's compiler has lost the carry of digits added to themselves.
INLINE bool double_digits_of(Ball *a) {
    bool carry = a->high >> 63;
    a->high = (a->high << 1) | (a->middle >> 63);
    a->middle = (a->middle << 1) | (a->low >> 63);
    a->low <<= 1;
    return carry;
}

INLINE void subtract_digits_of(Ball *a, Ball b) {
    ulong borrow = a->low < b.low;
    ulong middle_borrow = borrow ? a->middle <= b.middle : a->middle < b.middle;
    a->high -= b.high + middle_borrow;
    a->middle -= b.middle + borrow;
    a->low -= b.low;
}

OUTLINE Ball plus(Ball a, Ball b) {
    if (is_exact_zero(b)) return a;
    if (is_exact_zero(a)) return b;
    bool swap = a.exponent != b.exponent ? a.exponent < b.exponent : digits_below(a, b);
    Ball large = swap ? b : a, small = swap ? a : b;
    int shift = large.exponent - small.exponent;
    // Here and below, bits that are cut off add one last place to the radius.
    float inherited = shifted_radius(small.radius, -shift);
    bool lost = shift_down(&small, shift);
    large.radius += inherited + (lost ? 1 : 0);
    if (large.negative != small.negative) {
        if (digits_below(large, small)) {  // which happens only if `large` has no digits
            small.exponent = large.exponent;
            small.radius = large.radius;
            large = small;
        } else {
            subtract_digits_of(&large, small);
        }
    } else if (add_digits_of(&large, small)) {
        // The sum carried out of the top, so it moves down a place to make room for that bit.
        float halved = large.radius / 2;
        lost = shift_down(&large, 1);
        large.radius = halved + (lost ? 1 : 0);
        large.high |= 1UL << 63;
        large.exponent++;
    }
    large.radius = GENEROUSLY(large.radius);
    if (large.radius == 0 && !(large.high | large.middle | large.low)) large.negative = 0;
    return normalise(large);
}

INLINE Ball minus(Ball a, Ball b) { return plus(a, negated(b)); }

INLINE bool is_below(Ball a, long bound) { return minus(a, ball_of_long(bound)).negative; }

// An upper bound on the digits as a fraction of 2^192, from their leading 16 bits. Adding 2 to
// those covers both the later bits and any finite radius.
INLINE float fullness(Ball a) { return ((int)(a.high >> 48) + 2) * 0x1p-16f; }

OUTLINE Ball times(Ball a, Ball b) {
    // This is long multiplication. In all three arrays the least significant word comes first.
    ulong left[3] = {a.low, a.middle, a.high};
    ulong right[3] = {b.low, b.middle, b.high};
    ulong words[6];
#pragma unroll
    for (int i = 0; i < 3; i++) {
        ulong carry = 0;
#pragma unroll
        for (int j = 0; j < 3; j++) {
            ulong low = left[i] * right[j], high = mul_hi(left[i], right[j]);
            ulong sum = low + (i > 0 ? words[i + j] : 0);
            ulong total = sum + carry;
            ulong sum_carry = sum < low, total_carry = total < sum;
            carry = high + sum_carry + total_carry;
            words[i + j] = total;
        }
        words[i + 3] = carry;
    }
    int exponent = a.exponent + b.exponent + BALL_BITS;
    Ball product = {words[5], words[4], words[3], exponent, a.negative != b.negative, 0};
    if (is_exact_zero(a) || is_exact_zero(b)) return product;
    product.radius = GENEROUSLY(a.radius * fullness(b) + b.radius * fullness(a));
    if (has_no_digits(product)) return product;
    product = normalise(product);
    // Normalising moves the product up by one place at most. The next word has the bit for it.
    if (product.exponent < exponent) {
        product.low |= words[2] >> 63;
        words[2] <<= 1;
    }
    bool lost = (words[2] | words[1] | words[0]) != 0;
    product.radius = GENEROUSLY(product.radius + (lost ? 1 : 0));
    return product;
}

// For a divisor from 1 to 2^32.
OUTLINE Ball over_integer(Ball a, ulong divisor) {
    // This is long division, 32 bits at a time. The fourth word fills what normalising frees.
    ulong words[4] = {a.high, a.middle, a.low, 0};
    ulong remainder = 0;
    for (int i = 0; i < 4; i++) {
        ulong upper = (remainder << 32) | (words[i] >> 32);
        ulong lower = ((upper % divisor) << 32) | (uint)words[i];
        words[i] = ((upper / divisor) << 32) | (lower / divisor);
        remainder = lower % divisor;
    }
    if (has_no_digits(a)) return a;
    int bits = clz(words[0]);
    Ball quotient = {words[0], words[1], words[2], a.exponent, a.negative, 0};
    quotient = normalise(quotient);
    quotient.low |= carried_up(words[3], bits);
    float inherited = a.radius * ((float)(1UL << bits) / (float)divisor);
    bool lost = (remainder | (words[3] << bits)) != 0;
    quotient.radius = GENEROUSLY(inherited + (lost ? 1 : 0));
    return quotient;
}

// For a divisor other than zero.
OUTLINE Ball over(Ball a, Ball b) {
    Ball quotient = {0, 0, 0, a.exponent - b.exponent - (BALL_BITS - 1), a.negative != b.negative,
                     0};
    // This is long division, a bit at a time, until the quotient's top bit is set. `a` becomes the
    // remainder, and `carry` is its 193rd bit.
    bool carry = false;
    for (int count = 0; !has_no_digits(b) && count <= BALL_BITS && !(quotient.high >> 63);
         count++) {
        bool fits = carry || !digits_below(a, b);
        if (fits) subtract_digits_of(&a, b);
        double_digits_of(&quotient);
        quotient.low |= fits;
        carry = double_digits_of(&a);
        // If the first bit was zero, it takes one step more to fill the quotient.
        quotient.exponent -= count == BALL_BITS ? 1 : 0;
    }
    // The digits of each are between 2^191 and 2^192, so relative errors at most double.
    float inherited = has_no_digits(quotient) ? a.radius : a.radius + b.radius;
    bool has_remainder = carry || (a.high | a.middle | a.low) != 0;
    quotient.radius = GENEROUSLY(2 * inherited + (has_remainder ? 1 : 0));
    if (has_no_digits(b) || !is_sharp(b)) quotient.radius = INFINITY;
    return quotient;
}

// For a ball that is not negative. Each of Newton's steps doubles the 63 bits of a guess.
OUTLINE Ball root_of(Ball a) {
    if (has_no_digits(a)) {
        a.radius = a.radius == 0 ? 0 : INFINITY;
        return a;
    }
    // The guess is the integer root of the leading 128 bits. If their exponent is odd, they move
    // down a place first, so that it can be halved.
    int odd = (a.exponent + BALL_BITS) & 1;
    int half_power = (a.exponent + BALL_BITS + odd) / 2;
    ulong high = a.high >> odd;
    ulong low = (a.middle >> odd) | (odd ? a.high << 63 : 0);
    ulong guess = 0;
    for (int bit = 63; bit >= 0; bit--) {
        ulong trial = guess | (1UL << bit);
        ulong square_high = mul_hi(trial, trial);
        guess = square_high < high || (square_high == high && trial * trial <= low) ? trial : guess;
    }
    Ball root = ball_of(finite_number(guess, half_power - 64, 0));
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

// A ball of radius zero that lies at, or a little beyond, one end of this one.
INLINE Ball end_of(Ball a, bool upper) {
    Ball reach = ball_of(decode(as_uint(GENEROUSLY(a.radius) + 2), float32_format()));
    if (a.radius == 0) return a;
    reach = times_two_to(reach, a.exponent);
    a.radius = 0;
    a = plus(a, upper ? reach : negated(reach));  // the 2 in `reach` covers what this rounds off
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
        // They may cancel, and then even the last bit of `small` matters. If lining them up would
        // drop that bit, it is set aside, and added to what is left afterwards. `shift` is 0 or 1,
        // so it serves as the mask of that bit.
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
    // A sticky bit says that the magnitude is a little more than its digits. So a difference from
    // which bits fell off must lose one last place as well.
    bool lost = shift_down(&small, shift);
    bool carry = false;
    if (large.negative == small.negative) carry = add_digits_of(&large, small);
    else subtract_digits_of(&large, small);
    if (lost && large.negative != small.negative)
        subtract_digits_of(&large, (Ball){.low = 1});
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
