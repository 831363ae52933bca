// From an exact sum to the sum, the mean or the root, with enough bits to round correctly.
#include "accumulator.cl"

#define FINISH_SUM 0
#define FINISH_MEAN 1
#define FINISH_ROOT 2

// (high * 2^64 + low) * 2^exponent, with the top bit set; with `sticky`, a little more.
typedef struct {
    ulong high, low;
    int exponent, negative, sticky;
} Wide;

// For a carried sum other than zero, which this overwrites with its magnitude.
INLINE Wide leading_bits(Accumulator *sum) {
    Wide wide;
    wide.negative = sum->digits[sum->high - 1] < 0;
    long carry = 0, top = sum->low;
    for (long i = sum->low; i < sum->high; i++) {
        long total = (wide.negative ? -sum->digits[i] : sum->digits[i]) + carry;
        sum->digits[i] = (uint)total;
        carry = total >> 32;
        if ((uint)total) top = i;
    }
    ulong word[5];
#pragma unroll
    for (int i = 0; i < 5; i++) word[i] = top - i >= sum->low ? sum->digits[top - i] : 0;
    int shift = clz((uint)word[0]);
    wide.high = (word[0] << 32 | word[1]) << shift | word[2] >> (32 - shift);
    wide.low = (word[2] << 32 | word[3]) << shift | word[4] >> (32 - shift);
    wide.exponent = ACCUMULATOR_UNIT + 32 * (top - 3) - shift;
    wide.sticky = (uint)(word[4] << shift) != 0;
    for (long i = sum->low; i < top - 4; i++) wide.sticky |= sum->digits[i] != 0;
    return wide;
}

INLINE Number leading_word(Wide wide) {
    Number n = {wide.high, wide.exponent + 64, wide.negative, wide.sticky || wide.low, FINITE};
    return n;
}

// Long division, until the quotient has 64 bits. The divisor is below 2^63.
INLINE Number divide(Wide wide, ulong divisor) {
    ulong quotient = wide.high / divisor, remainder = wide.high % divisor;
    int exponent = wide.exponent + 64;
    while (!(quotient >> 63)) {
        int shift = min(clz(quotient), clz(divisor));
        remainder = remainder << shift | wide.low >> (64 - shift);
        wide.low <<= shift;
        quotient = quotient << shift | remainder / divisor;
        remainder %= divisor;
        exponent -= shift;
    }
    Number n = {quotient, exponent, wide.negative, wide.sticky || wide.low || remainder, FINITE};
    return n;
}

INLINE Number square_root(Wide wide) {
    if (wide.exponent & 1) {
        wide.sticky |= wide.low & 1;
        wide.low = wide.high << 63 | wide.low >> 1;
        wide.high >>= 1;
        wide.exponent++;
    }
    ulong root = 0;
    for (int bit = 63; bit >= 0; bit--) {
        ulong trial = root | 1UL << bit, high = mul_hi(trial, trial);
        root =
            (high < wide.high) | ((high == wide.high) & (trial * trial <= wide.low)) ? trial : root;
    }
    bool exact = !wide.sticky && mul_hi(root, root) == wide.high && root * root == wide.low;
    Number n = {root, wide.exponent / 2, 0, !exact, FINITE};
    return n;
}

INLINE Number sum_result(Accumulator *sum, long count) {
    long infinities = sum->flags & (SAW_PLUS_INFINITY | SAW_MINUS_INFINITY);
    bool both = infinities == (SAW_PLUS_INFINITY | SAW_MINUS_INFINITY);
    if (sum->flags & SAW_NAN || both || (FINISH == FINISH_MEAN && count == 0))
        return special_number(UNDEFINED, 0);
    if (infinities) return special_number(INFINITE, infinities == SAW_MINUS_INFINITY);
    carry_digits(sum);
    if (sum->high == 0) return finite_number(0, 0, count && !(sum->flags & SAW_NOT_MINUS_ZERO));
    Wide wide = leading_bits(sum);
    return FINISH == FINISH_MEAN   ? divide(wide, count)
           : FINISH == FINISH_ROOT ? square_root(wide)
                                   : leading_word(wide);
}
