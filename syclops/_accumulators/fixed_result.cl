// From an exact sum to its quotients and roots, with enough bits to round them correctly.
#ifndef FIXED_RESULT_CL
#define FIXED_RESULT_CL
#include "_accumulators/fixed.cl"

// Each division by a long uses up to 63 bits, and a root needs 128 after two of them.
#define WIDE_WORDS 4

// A long integer times 2^exponent. Its most significant word comes first, and has its top bit set.
// Each division spoils some of the last bits. `sticky` says that the true magnitude is a little
// larger, by less than the last bit that is still right.
typedef struct {
    ulong words[WIDE_WORDS];
    int exponent, negative, sticky;
} Wide;

INLINE bool is_finite_sum(Fixed sum) {
    return !(*sum.flags & (SAW_NAN | SAW_PLUS_INFINITY | SAW_MINUS_INFINITY));
}

// Tells whether a sum of `count` terms is NaN, infinite or zero, and if so puts its value in `n`.
// Either way it leaves the digits carried.
INLINE bool is_special_or_zero(Fixed sum, long count, Number *n) {
    long specials = *sum.flags & ~SAW_NOT_MINUS_ZERO;
    bool is_infinite = specials == SAW_PLUS_INFINITY || specials == SAW_MINUS_INFINITY;
    carry_digits(sum);
    if (specials) {
        *n = special_number(is_infinite ? INFINITE : UNDEFINED, specials == SAW_MINUS_INFINITY);
    } else {
        bool every_term_is_minus_zero = count != 0 && *sum.flags == 0;
        *n = finite_number(0, 0, every_term_is_minus_zero);
    }
    return specials || *sum.high == 0;
}

// Adds another sum of the same unit and size, whose terms were all finite.
OUTLINE void absorb(Fixed sum, Fixed other) {
    carry_digits(other);
    for (long i = *other.low; i < *other.high; i++) sum.digits[i] += other.digits[i];
    if (*other.high) note_digits(sum, *other.low, *other.high);
}

// For a top word other than zero.
INLINE Wide normalised_wide(Wide wide) {
    int shift = clz(wide.words[0]);
#pragma unroll
    for (int i = 0; i < WIDE_WORDS; i++) {
        ulong next = i + 1 < WIDE_WORDS ? wide.words[i + 1] : 0;
        wide.words[i] = (wide.words[i] << shift) | carried_up(next, shift);
    }
    wide.exponent -= shift;
    return wide;
}

// For a carried sum other than zero, which this overwrites with its magnitude.
INLINE Wide leading_bits(Fixed sum) {
    Wide wide;
    long low = *sum.low;
    long top = low;  // will be the highest digit of the magnitude that is not zero
    long carry = 0;
    wide.negative = sum.digits[*sum.high - 1] < 0;
    for (long i = low; i < *sum.high; i++) {
        long total = (wide.negative ? -sum.digits[i] : sum.digits[i]) + carry;
        sum.digits[i] = (uint)total;
        carry = total >> 32;
        if ((uint)total) top = i;
    }
    // Each word takes two digits. The digit after those, `last`, fills the bits that normalising
    // frees, and all that is still left goes into `sticky`.
    long last = top - 2 * WIDE_WORDS;
#define DIGIT(i) ((i) >= low ? (ulong)sum.digits[i] : 0)
#pragma unroll
    for (int i = 0; i < WIDE_WORDS; i++)
        wide.words[i] = (DIGIT(top - 2 * i) << 32) | DIGIT(top - 2 * i - 1);
    wide.exponent = sum.unit + 32 * (last + 1);
    int shift = clz(wide.words[0]);
    wide = normalised_wide(wide);
    wide.words[WIDE_WORDS - 1] |= DIGIT(last) >> (32 - shift);
    wide.sticky = (uint)(DIGIT(last) << shift) != 0;
    for (long i = low; i < last; i++) wide.sticky |= sum.digits[i] != 0;
    return wide;
}

INLINE bool has_bits_after(Wide wide, int words) {
    for (int i = words; i < WIDE_WORDS; i++) wide.sticky |= wide.words[i] != 0;
    return wide.sticky;
}

INLINE Number leading_word(Wide wide) {
    Number n = {wide.words[0], wide.exponent + 64 * (WIDE_WORDS - 1), wide.negative,
                has_bits_after(wide, 1), FINITE};
    return n;
}

// Long division. The divisor is below 2^63, so the top word of the quotient is not zero.
OUTLINE Wide divide(Wide wide, ulong divisor) {
    ulong remainder = 0;
    // The remainder is below the divisor, so it has room to take in this many bits at a time.
    int bits_per_step = min((int)clz(divisor), 32);
    for (int i = 0; i < WIDE_WORDS; i++) {
        ulong word = wide.words[i];
        ulong quotient = 0;
        for (int bits_left = 64; bits_left > 0; bits_left -= bits_per_step) {
            int shift = min(bits_per_step, bits_left);
            remainder = (remainder << shift) | (word >> (64 - shift));
            word <<= shift;
            quotient = (quotient << shift) | (remainder / divisor);
            remainder %= divisor;
        }
        wide.words[i] = quotient;
    }
    wide.sticky |= remainder != 0;
    return normalised_wide(wide);
}

// The leading 128 bits give a root of 64.
INLINE Number square_root(Wide wide) {
    ulong high = wide.words[0], low = wide.words[1];
    int exponent = wide.exponent + 64 * (WIDE_WORDS - 2);
    int sticky = has_bits_after(wide, 2);
    // The exponent is to be halved, so it must be even.
    if (exponent & 1) {
        sticky |= low & 1;
        low = (high << 63) | (low >> 1);
        high >>= 1;
        exponent++;
    }
    // From the top down, each bit of the root is set if the square then still fits.
    ulong root = 0;
    for (int bit = 63; bit >= 0; bit--) {
        ulong trial = root | (1UL << bit);
        ulong square_high = mul_hi(trial, trial);
        bool fits = (square_high < high) | ((square_high == high) & (trial * trial <= low));
        root = fits ? trial : root;
    }
    bool exact = !sticky && mul_hi(root, root) == high && root * root == low;
    Number n = {root, exponent / 2, 0, !exact, FINITE};
    return n;
}

// Replaces a sum of squares by count * squares - total^2. It needs room for 2^64 times its terms.
OUTLINE void to_spread(Fixed squares, Fixed total, long count) {
    carry_digits(squares);
    carry_digits(total);
    Number factor = finite_number(count, 0, 0);
    // A product lands on its own digit and on higher ones, so the digits are taken from the top.
    for (long i = *squares.high - 1, low = *squares.low; i >= low; i--) {
        long digit = squares.digits[i];
        squares.digits[i] = 0;
        add_product(squares, finite_number(abs(digit), squares.unit + 32 * i, digit < 0), factor);
    }
    for (long i = *total.low; i < *total.high; i++)
        for (long j = *total.low; j < *total.high; j++) {
            long product = total.digits[i] * total.digits[j];
            deposit(squares, abs(product), 2 * total.unit + 32 * (i + j), product > 0);
        }
}
#endif
