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

// The sum of the finite terms. It leaves the State with its magnitude.
OUTLINE Ball ball_of_sum(Fixed sum) {
    carry_digits(sum);
    if (*sum.high == 0) return ball_of_long(0);
    Wide wide = leading_bits(sum);
    Ball ball = {wide.words[0], wide.words[1], wide.words[2], wide.exponent + 64 * (WIDE_WORDS - 3),
                 wide.negative, has_bits_after(wide, 3)};
    return ball;
}
#endif
