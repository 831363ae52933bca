// An accumulator: a sum of values or products in doubles, with a bound on its error. It refuses
// nothing; an infinity or a NaN just leaves no bound. docs/proofs.md, "Sums with a running bound".
// With IS_NARROW no product rounds, and no sum overflows.
//
// The sum is high + low. `rounded` adds up the sizes of all the results that may have been rounded.
#include "_accumulators/estimate.cl"
#include "_skeletons/operation.cl"

typedef struct { vreal a, b; } THE(Term);

INLINE vmask THE(add)(THE(Lanes) *lanes, THE(Term) term) {
#if THE(COMPENSATES)
    vreal product = term.a * term.b;
    vreal sum = lanes->high + product;
    vreal error = rounding_error(lanes->high, product, sum);
    if (THE(IS_PRODUCT) && !THE(IS_NARROW)) error += fma(term.a, term.b, -product);
    lanes->low += error;
    lanes->high = sum;
    lanes->rounded += fabs(lanes->low);
#else
    lanes->high = fma(term.a, term.b, lanes->high);
    lanes->rounded += fabs(lanes->high);
#endif
    return NO_LANE;
}

INLINE void THE(spill)(OWN Bounded *state, THE(Term) term, vmask refused) {}

INLINE void THE(start)(OWN Bounded *state) {
    state->high = as_ulong(NO_TERM);
    state->low = state->rounded = 0;
}

// Devices differ in which NaN they make. A State has only one, so that a replay can check its bits.
#define STORED(value) (isnan(value) ? ULONG_MAX : as_ulong(value))

INLINE void THE(take)(OWN Bounded *state, real high, real low, real rounded) {
    real before = as_double(state->high);
    real sum = before + high;
    real lows = as_double(state->low) + low;
    real all_low = lows + rounding_error((vreal)before, (vreal)high, (vreal)sum).s0;
    real all_rounded = as_double(state->rounded) + rounded + fabs(lows) + fabs(all_low);
    state->high = STORED(sum);
    state->low = STORED(all_low);
    state->rounded = STORED(all_rounded);
}
#undef STORED

INLINE void THE(drain)(OWN Bounded *state, const THE(Lanes) *lanes, int lane) {
    THE(take)(state, LANE(real, lanes->high, lane), LANE(real, lanes->low, lane),
              LANE(real, lanes->rounded, lane));
}

INLINE void THE(merge)(OWN Bounded *state, global const Bounded *other) {
    THE(take)(state, as_double(other->high), as_double(other->low), as_double(other->rounded));
}

INLINE Estimate THE(estimate)(OWN Bounded *state) {
    // The bound is 4u times `rounded`, and a little more where a term can underflow.
    real slack = as_double(state->rounded) * 0x1p-51 + (THE(IS_NARROW) ? 0 : 0x1p-1000);
    return estimate_of(as_double(state->high), as_double(state->low), slack);
}
