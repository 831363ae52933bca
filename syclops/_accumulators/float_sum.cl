// An accumulator: the exact sum of values or products, of which a factor is a float.
//
// Each lane has LEVELS reals whose exact total is its sum. Each level passes its rounding error
// down, and the last checks that it made none. With ROUNDS there is one, and it just adds.
#include "_accumulators/sum_terms.cl"

#define IS_PRODUCT (THE(FACTORS) == 2)
// Whether a product can have more digits than a real, and so a rounding error.
#define HAS_ERROR (IS_PRODUCT && THE(TERM_DIGITS) > REAL_DIGITS)
// Whether a product, or its rounding error, can be small enough to underflow.
#define MAY_BE_SMALL (IS_PRODUCT && (HAS_ERROR || THE(a_UNIT) + SECOND(UNIT) <= 2 - REAL_TOP))

// Writes the term as value + error, and returns the lanes in which that is exact. The caller must
// still check that `value` is finite.
INLINE vmask THE(split)(THE(Term) term, vreal *value, vreal *error) {
    vreal a = THE(a_real_value)(term.a), b = SECOND(real_value)(term.b);
    vmask exact = THE(a_fits_real)(term.a) & SECOND(fits_real)(term.b);
    *value = IS_PRODUCT ? a * b : a;
    *error = HAS_ERROR ? fma(a, b, -*value) : (vreal)0;
    if (MAY_BE_SMALL) exact &= MASK((fabs(*value) >= SMALLEST_SAFE) | (a == 0) | (b == 0));
    return exact;
}

// Adds a term, starting at level `first`. Returns the lanes in which that was exact.
INLINE vmask THE(cascade)(THE(Lanes) *lanes, vreal rest, int first) {
#pragma unroll
    for (int i = first; i < THE(LEVELS) - 1; i++) {
        vreal sum = lanes->level[i] + rest;
        rest = rounding_error(lanes->level[i], rest, sum);
        lanes->level[i] = sum;
    }
    vreal last = lanes->level[THE(LEVELS) - 1];
    vreal sum = last + rest;
    lanes->level[THE(LEVELS) - 1] = sum;
    return THE(ROUNDS) ? MASK(fabs(sum) <= REAL_MAX) : IS_EXACT_SUM(last, rest, sum);
}

// This is `add`, or with `keeps_estimate` it is `add_anyway`.
INLINE vmask THE(try)(THE(Lanes) *lanes, THE(Term) term, bool keeps_estimate) {
    if (THE(SELDOM) && !RARELY(ANY(term.included))) return NO_LANE;
    vreal value, error;
    vmask exact = THE(split)(term, &value, &error) | ~term.included;
    value = SELECT(real_sint, term.included, value, (vreal)NO_TERM);
    error = SELECT(real_sint, term.included, error, (vreal)NO_TERM);
#if THE(TERM_DIGITS) + 24 < REAL_DIGITS && !THE(ROUNDS)
    // A term that leaves over 24 of a real's digits spare nearly always fits the first level.
    // Trying that alone costs half as much.
    vreal sum = lanes->level[0] + value;
    if (USUALLY(ALL(exact & IS_EXACT_SUM(lanes->level[0], value, sum)))) {
        lanes->level[0] = sum;
        return NO_LANE;
    }
#endif
    THE(Lanes) before = *lanes;
    vreal last_after_value = 0;  // the last level, before the product's error is added too
#if THE(ROUNDS) && THE(FACTORS) == 2
    vreal fused = fma(THE(a_real_value)(term.a), SECOND(real_value)(term.b), lanes->level[0]);
    lanes->level[0] = SELECT(real_sint, term.included, fused, lanes->level[0]);
    exact &= MASK(fabs(lanes->level[0]) <= REAL_MAX);
#else
    exact &= THE(cascade)(lanes, value, 0);
    last_after_value = lanes->level[THE(LEVELS) - 1];
    if (HAS_ERROR) exact &= THE(cascade)(lanes, error, 1);
#endif
    if (USUALLY(ALL(exact))) return NO_LANE;

    // Some lane was not exact. An infinity or a NaN is `special`: it is not refused, but sets a
    // flag in place of being added.
    vmask fits = THE(a_fits_real)(term.a) & SECOND(fits_real)(term.b);
    vmask special = term.included & fits & ~(THE(a_is_finite)(term.a) & SECOND(is_finite)(term.b));
#if KEEPS_ESTIMATES
    if (keeps_estimate) {
        // docs/proofs.md, "Sums with a running bound".
        vreal rounded =
            fabs(lanes->level[THE(LEVELS) - 1]) + (HAS_ERROR ? fabs(last_after_value) : (vreal)0);
        vreal lost = fma(rounded, (vreal)power_of_two(1 - REAL_DIGITS), (vreal)SMALLEST_SAFE);
        lost = SELECT(real_sint, fits, lost, (vreal)INFINITY);
        lanes->slack += SELECT(real_sint, exact | special, (vreal)0, lost);
        if (!RARELY(ANY(special))) return ~exact;
    }
#endif
    vmask kept = keeps_estimate ? ~special : exact;
#pragma unroll
    for (int i = 0; i < THE(LEVELS); i++)
        lanes->level[i] = SELECT(real_sint, kept, lanes->level[i], before.level[i]);
    vint infinity = MASK(value < 0) ? (vint)SAW_MINUS_INFINITY : (vint)SAW_PLUS_INFINITY;
    lanes->flags |= special & (MASK(value != value) ? (vint)SAW_NAN : infinity);
    return ~exact & ~special;
}

INLINE vmask THE(add)(THE(Lanes) *lanes, THE(Term) term) { return THE(try)(lanes, term, false); }

// With IS_ROUGH it is a plain sum in the first level, and every lane counts as refused. `slack`
// then adds up the sizes of the rounded results: docs/proofs.md, "Sums with a running bound".
INLINE vmask THE(add_anyway)(THE(Lanes) *lanes, THE(Term) term) {
#if IS_ROUGH
    if (THE(SELDOM) && !RARELY(ANY(term.included))) return EVERY_LANE;
    vreal a = THE(a_real_value)(term.a), b = SECOND(real_value)(term.b);
    vreal sum = IS_PRODUCT ? fma(a, b, lanes->level[0]) : lanes->level[0] + a;
    lanes->level[0] = SELECT(real_sint, term.included, sum, lanes->level[0]);
    lanes->slack += fabs(lanes->level[0]);
    return EVERY_LANE;
#else
    return THE(try)(lanes, term, true);
#endif
}

INLINE void THE(add_lane)(Fixed sum, THE(Term) term, int lane) {
    Number a = THE(a_number)(LANE(THE(a_uint), term.a, lane));
    if (IS_PRODUCT) add_product(sum, a, SECOND(number)(LANE(SECOND(uint), term.b, lane)));
    else add_number(sum, a);
}

OUTLINE void THE(spill)(OWN THE(State) *state, THE(Term) term, vmask refused) {
    vreal value, error;
    // Terms that are finite reals go in as whole vectors, if there are enough of them. The rest go
    // in one at a time.
    vmask plain =
        refused & THE(split)(term, &value, &error) & MASK((fabs(value) <= REAL_MAX) & (value != 0));
    if (lane_count(plain) > 2) {
        add_reals(THE(fixed)(state), SELECT(real_sint, plain, value, (vreal)0));
        if (HAS_ERROR) add_reals(THE(fixed)(state), SELECT(real_sint, plain, error, (vreal)0));
        refused &= ~plain;
        if (!ANY(refused)) return;
    }
    for (int lane = 0; lane < LANES; lane++)
        if (LANE(int, refused, lane)) THE(add_lane)(THE(fixed)(state), term, lane);
}

INLINE void THE(drain)(OWN THE(State) *state, const THE(Lanes) *lanes, int lane) {
    state->flags |= LANE(int, lanes->flags, lane);
    for (int i = 0; i < THE(LEVELS); i++) {
        Number n = real_number(LANE(real, lanes->level[i], lane));
        // Only the first level's zero counts, since only its sign tells whether every term was -0.
        if (i == 0 || n.digits) add_number(THE(fixed)(state), n);
    }
}

INLINE vmask THE(join)(THE(Lanes) *lanes, const THE(Lanes) *other) {
#if IS_ROUGH
    lanes->level[0] += other->level[0];
    lanes->slack += other->slack + fabs(lanes->level[0]);
    return EVERY_LANE;
#else
    vmask exact = EVERY_LANE;
    lanes->flags |= other->flags;
#pragma unroll
    for (int i = 0; i < THE(LEVELS); i++) exact &= THE(cascade)(lanes, other->level[i], i);
    return ~exact;
#endif
}

INLINE bool THE(resume)(THE(Lanes) *lanes, OWN THE(State) *state) {
    Fixed sum = THE(fixed)(state);
    carry_digits(sum);
    lanes->flags = (int)state->flags & (SAW_NAN | SAW_PLUS_INFINITY | SAW_MINUS_INFINITY);
    for (int i = 0; i < THE(LEVELS); i++) lanes->level[i] = NO_TERM;
    if (state->flags & SAW_NOT_MINUS_ZERO) lanes->level[0] = 0;
    if (lanes->flags.s0) return true;  // the finite terms no longer matter
    vmask exact = EVERY_LANE;
    for (long i = state->high - 1; i >= state->low && exact.s0; i--) {
        int exponent = sum.unit + 32 * i;
        // A digit, with all its 32 bits, must lie well inside the normal range of a real.
        if (exponent < REAL_DIGITS + 2 - REAL_TOP || exponent > REAL_TOP - 34) return false;
        // A float cannot hold 32 bits, so the digit is added in two halves.
        long lower = state->digits[i] & 0xffff;
        exact &= THE(cascade)(
            lanes, (vreal)((real)(state->digits[i] - lower) * power_of_two(exponent)), 0);
        exact &= THE(cascade)(lanes, (vreal)((real)lower * power_of_two(exponent)), 0);
    }
    return exact.s0;
}

#if SCATTERS
INLINE void THE(scatter)(global THE(State) *table, vlong words, THE(Term) term, vmask among,
                         int pass) {
    if (pass) return;
    vreal value, error;
    Fixed sum = THE(fixed)(table);
    among &= term.included;
    vmask plain = among & THE(split)(term, &value, &error) & MASK(fabs(value) <= REAL_MAX);
    // A few terms go in one at a time. That is usual when the window holds few of the groups.
    if (lane_count(plain) <= LANES / 4) plain = NO_LANE;
    UNPACK(long, at, words);
    for (int lane = 0; RARELY(ANY(among & ~plain)) && lane < LANES; lane++)
        if (LANE(int, among & ~plain, lane)) THE(add_lane)(further(sum, at[lane]), term, lane);
    if (!ANY(plain)) return;
    add_digits(sum, SELECT(real_sint, plain, value, (vreal)0), words);
    if (HAS_ERROR) add_digits(sum, SELECT(real_sint, plain, error, (vreal)0), words);
    vmask is_minus_zero = MASK(AS(real_uint, value) == AS(real_uint, (vreal)NO_TERM));
    UNPACK(int, flags, plain & ~is_minus_zero & (SAW_NOT_MINUS_ZERO | SAW_SCATTERED_TERMS));
#pragma unroll
    for (int lane = 0; lane < LANES; lane++) { SET_FLAGS(sum.flags + at[lane], flags[lane]); }
}
#endif

// The sum of each lane's finite terms.
INLINE Estimate THE(estimate)(const THE(Lanes) *lanes) {
    vreal slack = 0;
#if KEEPS_ESTIMATES
    slack = IS_ROUGH ? lanes->slack * power_of_two(1 - REAL_DIGITS) : lanes->slack;
#endif
#pragma unroll
    for (int i = 2; i < THE(LEVELS); i++) slack += fabs(lanes->level[i]);
#if THE(LEVELS) > 1
    return estimate_of(lanes->level[0], lanes->level[1], slack);
#else
    return estimate_of(lanes->level[0], (vreal)0, slack);
#endif
}

// The flags of NaN and the infinities.
INLINE vint THE(specials)(const THE(Lanes) *lanes) {
#if IS_ROUGH
    // Its terms cannot overflow a double, so an infinity or a NaN in the plain sum is the true one.
    vreal sum = lanes->level[0];
    vint infinity = MASK(sum < 0) ? (vint)SAW_MINUS_INFINITY : (vint)SAW_PLUS_INFINITY;
    return ~MASK(fabs(sum) <= REAL_MAX) & (MASK(sum != sum) ? (vint)SAW_NAN : infinity);
#elif KEEPS_ESTIMATES
    // A term with a factor that no real holds has set no flag, though its other one may be a NaN.
    // It has made the slack infinite, so without the flags the lane is left to the exact sum.
    return lanes->flags & (MASK(lanes->slack <= REAL_MAX) | ((lanes->flags & SAW_NAN) != 0));
#else
    return lanes->flags;
#endif
}

#undef SECOND
#undef IS_PRODUCT
#undef HAS_ERROR
#undef MAY_BE_SMALL
