// Exact sums as balls.
#ifndef FROM_SUMS_CL
#define FROM_SUMS_CL
#include "_accumulators/fixed_result.cl"
#include "functions/ball.cl"

// The sum of the finite terms. It uses the State up.
OUTLINE Ball ball_of_sum(Fixed sum) {
    carry_digits(sum);
    if (*sum.high == 0) return ball_of_long(0);
    Wide wide = leading_bits(sum);
    Ball ball = {wide.words[0], wide.words[1], wide.words[2], wide.exponent + 64 * (WIDE_WORDS - 3),
                 wide.negative, has_bits_after(wide, 3)};
    return ball;
}
#endif
