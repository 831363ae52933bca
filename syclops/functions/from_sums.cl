// Exact sums as balls.
#ifndef FROM_SUMS_CL
#define FROM_SUMS_CL
#include "_accumulators/fixed_result.cl"
#include "functions/ball.cl"

INLINE Number digit_of(Fixed sum, long i) {
    return finite_number(abs(sum.digits[i]), sum.unit + 32 * i, sum.digits[i] < 0);
}

// Adds factor times another sum.
OUTLINE void add_multiple(Fixed sum, Fixed other, Number factor) {
    carry_digits(other);
    for (long i = *other.low; i < *other.high; i++) add_product(sum, digit_of(other, i), factor);
}

// The sum of the finite terms. This overwrites the digits with those of the sum's magnitude.
OUTLINE Ball ball_of_sum(Fixed sum) {
    carry_digits(sum);
    if (*sum.high == 0) return ball_of_long(0);
    Wide wide = leading_bits(sum);
    Ball ball = {.high = wide.words[0],
                 .middle = wide.words[1],
                 .low = wide.words[2],
                 .exponent = wide.exponent + 64 * (WIDE_WORDS - 3),
                 .negative = wide.negative,
                 .radius = has_bits_after(wide, 3) ? 1 : 0};
    return ball;
}
#endif
