// An accumulator for a CPU's scatter: the exact sum of floats as two doubles, for as long as that
// can hold it. Once it cannot, `high` is not finite. A table of these stays in the cache where one
// of fixed-point sums would not. Both doubles are -0 until the first term.
#include "_accumulators/estimate.cl"
#include "_skeletons/operation.cl"

typedef struct {
    vreal values;
    vmask included;
} THE(Term);

INLINE void THE(start)(OWN PairedSum *state) { state->high = state->low = as_ulong(NO_TERM); }

INLINE void THE(add_low)(OWN PairedSum *state, real term) {
    real before = as_double(state->low), sum = before + term;
    state->low = as_ulong(sum);
    if (RARELY(ROUNDING_ERROR(before, term, sum) != 0)) state->high = ULONG_MAX;
}

INLINE void THE(add_one)(OWN PairedSum *state, real term) {
    real before = as_double(state->high), sum = before + term;
    state->high = as_ulong(sum);
    real error = ROUNDING_ERROR(before, term, sum);
    if (THE(OFTEN_ROUNDS) || RARELY(error != 0 || sum == 0)) THE(add_low)(state, error + 0);
}

INLINE void THE(merge)(OWN PairedSum *state, global const PairedSum *other) {
    if (other->high == as_ulong(NO_TERM) && other->low == as_ulong(NO_TERM)) return;
    THE(add_one)(state, as_double(other->high));
    THE(add_low)(state, as_double(other->low));
}

// Lanes are never used.
INLINE vmask THE(add)(THE(Lanes) *lanes, THE(Term) term) { return EVERY_LANE; }
INLINE void THE(spill)(OWN PairedSum *state, THE(Term) term, vmask refused) {}
INLINE void THE(drain)(OWN PairedSum *state, const THE(Lanes) *lanes, int lane) {}

#if SCATTERS
INLINE void THE(scatter)(global PairedSum *table, vlong words, THE(Term) term, vmask among,
                         int pass) {
    among &= term.included;
    UNPACK(long, at, words);
    UNPACK(real, values, term.values);
    UNPACK(int, counts, among);
#pragma nounroll
    for (int lane = 0; lane < LANES; lane++)
        if (counts[lane])
            THE(add_one)((global PairedSum *)((global long *)table + at[lane]), values[lane]);
}
#endif
