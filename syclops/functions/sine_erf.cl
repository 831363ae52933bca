// The sine and the error function of balls. docs/proofs.md, "Unary functions".
#include "functions/exp_log.cl"

// For |x| < 2, where the terms alternate and shrink.
OUTLINE Ball small_sine(Ball x) {
    Ball factor = negated(times(x, x));
    Ball term = x, sum = x;
    for (long n = 2; !has_no_digits(term) && ball_top(term) > x.exponent; n += 2) {
        term = over_integer(times(term, factor), n * (n + 1));
        sum = plus(sum, term);
    }
    return widened(sum, x.exponent + 2);
}

// The 64 bits of 1 / (2 pi) that follow the first `skipped` after the point. If that is negative,
// they start with zeros from before the point.
INLINE ulong turn_bits(int skipped) {
    int word = skipped >> 6;  // the quotient by 64, rounded down
    int shift = skipped & 63;
    ulong first = word >= 0 ? TURNS_PER_RADIAN[word] : 0;
    ulong second = word >= -1 ? TURNS_PER_RADIAN[word + 1] : 0;
    return (first << shift) | carried_up(second, shift);
}

// Multiplying |x| by 1 / (2 pi) gives the angle in turns, of which only the fraction matters. The
// whole turns fall off the top of an integer product, so no size of x costs any precision.
OUTLINE Ball sine_of(Number x, bool is_cosine) {
    if (!is_cosine && top_exponent(x) < 0) return small_sine(ball_of(x));
    ulong words[4];  // the fraction of a turn, with the most significant word first
    ulong carry = 0;
    for (int i = 3; i >= 0; i--) {
        ulong bits = turn_bits(x.exponent + 64 * i);
        words[i] = bits * x.digits + carry;
        carry = mul_hi(bits, x.digits) + (words[i] < carry ? 1 : 0);
    }
    // The cosine is the sine of a quarter turn more.
    const ulong quarter_turn = 1UL << 62;
    words[0] += is_cosine ? quarter_turn : 0;
    // The sine is that of the distance from the nearest multiple of a half turn. Its sign changes
    // if that multiple is odd, and also if the angle falls short of it.
    bool is_odd = (words[0] + quarter_turn) >> 63;
    bool falls_short = (words[0] >> 62) & 1;
    // Inverting the bits then gives the distance to within a last place. `rest` is in half turns.
    ulong flip = falls_short ? ULONG_MAX : 0;
    Ball rest = {.high = (words[0] ^ flip) & low_bits(62),
                 .middle = words[1] ^ flip,
                 .low = words[2] ^ flip,
                 .exponent = 1 - BALL_BITS,
                 .negative = is_odd ^ falls_short ^ (x.negative && !is_cosine),
                 .radius = 4};
    return small_sine(times(normalise(rest), PI));
}

// e^(-t^2) / sqrt(pi)
INLINE Ball gaussian(Ball t) { return times(exp_of(negated(times(t, t))), ROOT_OF_ONE_OVER_PI); }

// For |t| < 8. erf t is 2 gaussian(t) times a series, in which each term is the one before times
// 2 t^2 / n, for n = 3, 5, 7 and so on. The sum may only stop once that factor is under a half, so
// that the rest is less than the last term. That holds from n = 257 on, or from 5 on if |t| < 1.
OUTLINE Ball erf_of(Ball t) {
    Ball factor = times_two_to(times(t, t), 1);
    Ball term = t, sum = t;
    for (long n = 3; ball_top(term) > sum.exponent || (n < 257 && ball_top(t) >= 0); n += 2) {
        term = over_integer(times(term, factor), n);
        sum = plus(sum, term);
    }
    return times_two_to(times(widened(sum, sum.exponent + 2), gaussian(t)), 1);
}

// 1 - erf t, for t >= 4. It lies between any two successive convergents of Laplace's fraction.
OUTLINE Ball large_erfc(Ball t) {
    // The numerators and denominators of the last two convergents. Each step replaces the older.
    Ball tops[2] = {ball_of_long(0), ball_of_long(1)};
    Ball bottoms[2] = {ball_of_long(1), t};
    for (int n = 1; n < 128; n++) {
        Ball weight = times_two_to(ball_of_long(n), -1);
        int newer = n & 1;
        int older = newer ^ 1;
        tops[older] = plus(times(t, tops[newer]), times(weight, tops[older]));
        bottoms[older] = plus(times(t, bottoms[newer]), times(weight, bottoms[older]));
    }
    Ball last = over(tops[0], bottoms[0]);
    Ball gap = minus(last, over(tops[1], bottoms[1]));
    int reach =
        has_no_digits(gap) ? last.exponent + 32 : max(ball_top(gap) + 2, last.exponent + 32);
    return times(widened(last, reach), gaussian(t));
}
