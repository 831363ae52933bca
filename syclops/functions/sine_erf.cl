// The sine and the error function of balls. docs/proofs.md, "Unary functions".
#include "functions/exp_log.cl"

// For |x| < 2, where the terms alternate and shrink.
OUTLINE Ball small_sine(Ball x) {
    Ball factor = negated(times(x, x)), term = x, sum = x;
    for (long n = 2; !has_no_digits(term) && ball_top(term) > x.exponent; n += 2) {
        term = over_integer(times(term, factor), n * (n + 1));
        sum = plus(sum, term);
    }
    return widened(sum, x.exponent + 2);
}

// The 64 bits of 1 / (2 pi) that follow the first `skipped`.
INLINE ulong turn_bits(int skipped) {
    int word = skipped >> 6, shift = skipped & 63;
    ulong first = word >= 0 ? TURNS_PER_RADIAN[word] : 0,
          second = word >= -1 ? TURNS_PER_RADIAN[word + 1] : 0;
    return first << shift | second >> 1 >> (63 - shift);
}

// Whole turns fall off the top of an integer product, so no size of x costs any precision.
OUTLINE Ball sine_of(Number x, bool is_cosine) {
    if (!is_cosine && top_exponent(x) < 0) return small_sine(ball_of(x));
    ulong words[4], carry = 0;
    for (int i = 3; i >= 0; i--) {
        ulong bits = turn_bits(x.exponent + 64 * i);
        words[i] = bits * x.digits + carry;
        carry = mul_hi(bits, x.digits) + (words[i] < carry);
    }
    words[0] += (ulong)is_cosine << 62;
    // The distance from the nearest half turn, which is the first bit after rounding.
    bool is_odd = words[0] + (1UL << 62) >> 63, is_short = words[0] >> 62 & 1;
    ulong flip = is_short ? ULONG_MAX : 0;
    Ball rest = {(words[0] ^ flip) & low_bits(62), words[1] ^ flip, words[2] ^ flip, -191,
                 is_odd ^ is_short ^ (x.negative && !is_cosine), 4};
    return small_sine(times(normalise(rest), PI));
}

INLINE Ball gaussian(Ball t) { return times(exp_of(negated(times(t, t))), ROOT_OF_ONE_OVER_PI); }

// For |t| < 8. From the 128th term on, each is under half of the one before.
OUTLINE Ball erf_of(Ball t) {
    Ball factor = times_two_to(times(t, t), 1), term = t, sum = t;
    for (long n = 3; ball_top(term) > sum.exponent || (n < 257 && ball_top(t) >= 0); n += 2) {
        term = over_integer(times(term, factor), n);
        sum = plus(sum, term);
    }
    return times_two_to(times(widened(sum, sum.exponent + 2), gaussian(t)), 1);
}

// 1 - erf t, for t >= 4. It lies between any two successive convergents of Laplace's fraction.
OUTLINE Ball large_erfc(Ball t) {
    Ball tops[2] = {ball_of_long(0), ball_of_long(1)}, bottoms[2] = {ball_of_long(1), t};
    for (int n = 1; n < 128; n++) {
        Ball weight = times_two_to(ball_of_long(n), -1);
        int older = ~n & 1;
        tops[older] = plus(times(t, tops[!older]), times(weight, tops[older]));
        bottoms[older] = plus(times(t, bottoms[!older]), times(weight, bottoms[older]));
    }
    Ball last = over(tops[0], bottoms[0]), gap = minus(last, over(tops[1], bottoms[1]));
    int reach =
        has_no_digits(gap) ? last.exponent + 32 : max(ball_top(gap) + 2, last.exponent + 32);
    return times(widened(last, reach), gaussian(t));
}
