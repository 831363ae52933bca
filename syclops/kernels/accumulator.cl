// An exact sum as one long fixed-point number: the sum of digits[i] * 2^(32 i + ACCUMULATOR_UNIT).
// A digit has 32 bits and lives in 64, so about 2^30 additions need no carrying.
#include "number.cl"

enum { SAW_NAN = 1, SAW_PLUS_INFINITY = 2, SAW_MINUS_INFINITY = 4, SAW_NOT_MINUS_ZERO = 8 };

// Whether reduce.cl gave somewhere to spill. The compiler cannot tell that it always does ALONG.
#define IS_GIVEN(spill) (!ACROSS || (spill))

typedef struct {
    long flags;
    long low, high;  // digits outside low <= i < high are zero
    long digits[ACCUMULATOR_DIGITS];
} Accumulator;

INLINE void clear(Accumulator *sum) {
    sum->flags = sum->high = 0;
    sum->low = ACCUMULATOR_DIGITS;
    for (int i = 0; i < ACCUMULATOR_DIGITS; i++) sum->digits[i] = 0;
}

OUTLINE void deposit(Accumulator *sum, ulong magnitude, int exponent, int negative) {
    if (magnitude == 0) return;
    long i = (exponent - ACCUMULATOR_UNIT) >> 5, sign = negative ? -1 : 1;
    int shift = (exponent - ACCUMULATOR_UNIT) & 31;
    ulong upper = magnitude >> (32 - shift);
    sum->digits[i] += sign * (uint)(magnitude << shift);
    sum->digits[i + 1] += sign * (uint)upper;
    sum->digits[i + 2] += sign * (long)(upper >> 32);
    sum->low = min(sum->low, i);
    sum->high = max(sum->high, i + 3);
    sum->flags |= SAW_NOT_MINUS_ZERO;
}

INLINE void add_number(Accumulator *sum, Number n) {
    if (n.kind == UNDEFINED) sum->flags |= SAW_NAN;
    else if (n.kind == INFINITE) sum->flags |= n.negative ? SAW_MINUS_INFINITY : SAW_PLUS_INFINITY;
    else if (n.digits) deposit(sum, n.digits, n.exponent, n.negative);
    else if (!n.negative) sum->flags |= SAW_NOT_MINUS_ZERO;
}

INLINE void add_product(Accumulator *sum, Number a, Number b) {
    int negative = a.negative != b.negative, kind = max(a.kind, b.kind);
    bool has_zero = (a.kind == FINITE && !a.digits) || (b.kind == FINITE && !b.digits);
    if (kind != FINITE) {
        add_number(sum, special_number(has_zero ? UNDEFINED : kind, negative));
        return;
    }
    add_number(sum, finite_number(a.digits * b.digits, a.exponent + b.exponent, negative));
    deposit(sum, mul_hi(a.digits, b.digits), a.exponent + b.exponent + 64, negative);
}

// Adds every lane. Data that spans many exponents spends its time here.
OUTLINE void add_reals(Accumulator *sum, vreal terms) {
    if (RARELY(!ALL(MASK(fabs(terms) <= REAL_MAX)))) {
        for (int lane = 0; lane < LANES; lane++)
            add_number(sum, real_number(LANE(real, terms, lane)));
        return;
    }
    vlong bits = CONVERT(long, AS(real_sint, fabs(terms)));
    vlong scale = max((bits >> (REAL_DIGITS - 1)) - 1, (vlong)0);
    vlong digits = bits - (scale << (REAL_DIGITS - 1));
    digits = SELECT(long, MASK(terms < 0), -digits, digits);
    vlong place = max(scale + (real_format().unit - ACCUMULATOR_UNIT), (vlong)0);
    vlong upper = digits >> (32 - (place & 31));
    UNPACK(long, indices, place >> 5);
    UNPACK(long, firsts, (digits << (place & 31)) & 0xffffffffL);
    UNPACK(long, seconds, upper & 0xffffffffL);
    UNPACK(long, thirds, upper >> 32);
    // Unrolled, it would pick each word out of a register, which is four times slower.
#pragma nounroll
    for (int lane = 0; lane < LANES; lane++) {
        long *digit = sum->digits + indices[lane];
        digit[0] += firsts[lane];
        digit[1] += seconds[lane];
        digit[2] += thirds[lane];
    }
    sum->low = 0;
    sum->high = ACCUMULATOR_DIGITS;
    sum->flags |= SAW_NOT_MINUS_ZERO;
}

// Leaves every digit in the range of an int, so the highest one that is not zero has the sign.
INLINE void carry_digits(Accumulator *sum) {
    long carry = 0, i = sum->low;
    for (; i < sum->high || carry; i++) {
        long total = sum->digits[i] + carry;
        sum->digits[i] = as_int((uint)total);
        carry = (total - sum->digits[i]) >> 32;
    }
    while (i > sum->low && sum->digits[i - 1] == 0) i--;
    sum->high = i > sum->low ? i : 0;
}

OUTLINE void merge_accumulator(Accumulator *sum, global const Accumulator *other) {
    sum->flags |= other->flags;
    sum->low = min(sum->low, other->low);
    sum->high = max(sum->high, other->high);
    for (long i = other->low; i < other->high; i++) sum->digits[i] += other->digits[i];
    carry_digits(sum);
}
