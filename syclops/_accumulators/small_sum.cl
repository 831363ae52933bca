// An accumulator: integer_sum.cl for terms so small that a batch of them fits 32 bits. A batch is at
// most 2^16 terms in all the lanes together. The State is the same.
#include "_accumulators/sum_terms.cl"

INLINE vmask THE(add)(THE(Lanes) *lanes, THE(Term) term) {
    vint value = CONVERT(int, AS(THE(a_int), term.a));
    if (THE(FACTORS) == 2) value *= CONVERT(int, AS(SECOND(int), term.b));
    // Products go to two sums in turn, so that each need not wait for the one before.
    vuint sum = lanes->sums[0] + AS(uint, value & term.included);
    lanes->sums[0] = lanes->sums[THE(FACTORS) - 1];
    lanes->sums[THE(FACTORS) - 1] = sum;
    return NO_LANE;
}

INLINE vmask THE(join)(THE(Lanes) *lanes, const THE(Lanes) *other) {
    for (int i = 0; i < THE(FACTORS); i++) lanes->sums[i] += other->sums[i];
    return NO_LANE;
}

INLINE vlong THE(as_long)(const THE(Lanes) *lanes, vmask *settled) {
    bool is_signed = THE(a_IS_SIGNED) || SECOND(IS_SIGNED);
    vuint sum = THE(FACTORS) == 2 ? lanes->sums[0] + lanes->sums[THE(FACTORS) - 1] : lanes->sums[0];
    return is_signed ? CONVERT(long, AS(int, sum)) : CONVERT(long, sum);
}

INLINE void THE(spill)(OWN THE(State) *state, THE(Term) term, vmask refused) {}

INLINE void THE(drain)(OWN THE(State) *state, const THE(Lanes) *lanes, int lane) {
    long sum = LANE(long, THE(as_long)(lanes, 0), lane);
    state->flags |= SAW_NOT_MINUS_ZERO;
    deposit(THE(fixed)(state), abs(sum), 0, sum < 0);
}

// A double holds any of these sums.
INLINE Estimate THE(estimate)(const THE(Lanes) *lanes) {
    return estimate_of(CONVERT(real, THE(as_long)(lanes, 0)), (vreal)0, (vreal)0);
}

INLINE vint THE(specials)(const THE(Lanes) *lanes) { return 0; }

#undef SECOND
