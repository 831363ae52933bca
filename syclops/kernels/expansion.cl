// The fast way to an exact sum: in each lane, LEVELS floats whose exact total is the sum so far.
// Each level passes its rounding error down, and the last checks that it made none.
#include "accumulator.cl"

typedef struct { vreal level[LEVELS]; } Expansion;

// Adding -0.0 changes nothing, not even the sign of a zero.
#define NO_TERM ((vreal)(-(real)0))

INLINE void start_expansion(Expansion *sum) {
#pragma unroll
    for (int i = 0; i < LEVELS; i++) sum->level[i] = NO_TERM;
}

// Adds a term, starting at level `first`. Lanes in which that is not exact add it to `spill`
// instead. If there is none, they are returned, and hold nothing of use from then on.
INLINE vmask accumulate(Expansion *sum, vreal term, int first, Accumulator *spill) {
    vreal next[LEVELS], rest = term;
#pragma unroll
    for (int i = first; i < LEVELS; i++) {
        next[i] = sum->level[i] + rest;
        if (i < LEVELS - 1) rest = rounding_error(sum->level[i], rest, next[i]);
    }
    vmask exact = IS_EXACT_SUM(sum->level[LEVELS - 1], rest, next[LEVELS - 1]);
    if (IS_GIVEN(spill) && RARELY(!ALL(exact))) {
        add_reals(spill, SELECT(real_sint, exact, NO_TERM, term));
#pragma unroll
        for (int i = first; i < LEVELS; i++)
            next[i] = SELECT(real_sint, exact, next[i], sum->level[i]);
    }
#pragma unroll
    for (int i = first; i < LEVELS; i++) sum->level[i] = next[i];
    return ~exact;
}

// For products of at most so many `digits` that neither overflow nor underflow.
INLINE vmask accumulate_product(Expansion *sum, vreal a, vreal b, int digits, Accumulator *spill) {
    vreal product = a * b;
    vmask lost = accumulate(sum, product, 0, spill);
    if (digits <= REAL_DIGITS) return lost;
    // Integers seldom use all their digits. Two full reals nearly always do, so they skip the test.
    vreal error = fma(a, b, -product);
    if (digits != 2 * REAL_DIGITS && !ANY(MASK(error != 0))) return lost;
    return lost | accumulate(sum, error, 1, spill);
}

INLINE void drain_expansion(Accumulator *sum, const Expansion *expansion, int lane) {
    add_number(sum, real_number(LANE(real, expansion->level[0], lane)));
#pragma unroll
    for (int i = 1; i < LEVELS; i++) {
        Number n = real_number(LANE(real, expansion->level[i], lane));
        deposit(sum, n.digits, n.exponent, n.negative);
    }
}
