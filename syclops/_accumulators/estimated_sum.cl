// An accumulator for rows.cl: a sum of reals, with a bound on its error.
//
// Each of its LEVELS takes the rounding errors of the one before. So only the last rounds, by at
// most a roundoff of each value that it has had. `sizes` adds those up.
#include "_accumulators/estimate.cl"
#include "_skeletons/operation.cl"

typedef vreal THE(Term);

// A term that is known to be small, such as the low part of a pair, may skip the first levels.
INLINE void THE(add_from)(THE(Lanes) *lanes, vreal terms, int first_level) {
#pragma unroll
    for (int level = 0; level < THE(LEVELS) - 1; level++) {
        if (level < first_level) continue;
        vreal sum = lanes->level[level] + terms;
        terms = rounding_error(lanes->level[level], terms, sum);
        lanes->level[level] = sum;
    }
    lanes->level[THE(LEVELS) - 1] += terms;
    lanes->sizes += fabs(lanes->level[THE(LEVELS) - 1]);
}

INLINE void THE(add)(THE(Lanes) *lanes, vreal terms) { THE(add_from)(lanes, terms, 0); }

INLINE vmask THE(join)(THE(Lanes) *lanes, const THE(Lanes) *other) {
#pragma unroll
    for (int level = 0; level < THE(LEVELS); level++)
        THE(add_from)(lanes, other->level[level], level);
    lanes->sizes += other->sizes;
    return NO_LANE;
}

// The sum less an offset. If the first level is not finite, it is that, with no slack.
INLINE Estimate THE(less)(const THE(Lanes) *lanes, vreal offset) {
    vreal first = lanes->level[0], high = first - offset;
    vreal low = rounding_error(first, -offset, high), sizes = lanes->sizes;
#pragma unroll
    for (int level = 1; level < THE(LEVELS); level++) {
        vreal sum = high + lanes->level[level];
        low += rounding_error(high, lanes->level[level], sum);
        high = sum;
        sizes += fabs(low);
    }
    // Doubling covers what `sizes` has itself lost by rounding.
    Estimate e = estimate_of(high, low, sizes * power_of_two(1 - REAL_DIGITS));
    VECTOR(real_sint) is_finite = fabs(first) <= REAL_MAX;
    return (Estimate){is_finite ? e.high : first, is_finite ? e.low : 0, is_finite ? e.slack : 0};
}
