// Sums of integers. A lane holds its sum modulo 2^64, and the sum of its terms' upper halves.
#include "sum.cl"

#define TERM_BITS (x_BITS + (IS_PRODUCT ? OTHER(BITS) : 0))
#if TERM != TERM_MAGNITUDE && (x_IS_SIGNED || OTHER(IS_SIGNED))
#define term_int long
#else
#define term_int ulong
#endif

typedef struct {
    vulong wrapped;
    vlong upper;
    vint count;
    vmask lost;
} Lanes;

INLINE void start_lanes(Lanes *lanes) {
    lanes->wrapped = 0;
    lanes->upper = 0;
    lanes->count = lanes->lost = 0;
}

INLINE void add(Lanes *lanes, Cursor cursor, const Parameters *parameters, State *state) {
    x_vbits x = x_load(cursor);
    OTHER(vbits) y = OTHER(load)(cursor);
    vmask included = included_lanes(cursor);
    lanes->count -= included;

    vulong term =
        TERM == TERM_MAGNITUDE ? CONVERT(ulong, x_magnitude(x)) : CONVERT(ulong, AS(x_int, x));
    if (IS_PRODUCT) term *= CONVERT(ulong, AS(OTHER(int), y));
#if TERM_BITS > 64
    vulong sizes = CONVERT(ulong, x_magnitude(x)) | CONVERT(ulong, OTHER(magnitude)(y));
    vmask hard = included & MASK(sizes > (ulong)INT_MAX);
    if (RARELY(ANY(hard))) {
        if (IS_GIVEN(state)) add_hard_lanes(state, x, y, hard);
        else lanes->lost |= hard;
        included &= ~hard;
    }
#endif
    term = SELECT(long, included, term, (vulong)0);
    lanes->wrapped += term;
    if (TERM_BITS > 32) lanes->upper += AS(long, AS(term_int, term) >> 32);
}

INLINE void drain(State *state, const Lanes *lanes, int lane) {
    long upper = LANE(long, lanes->upper, lane);
    long lower = as_long(LANE(ulong, lanes->wrapped, lane) - ((ulong)upper << 32));
    state->count += LANE(int, lanes->count, lane);
    state->sum.flags |= SAW_NOT_MINUS_ZERO;
    deposit(&state->sum, abs(upper), 32, upper < 0);
    deposit(&state->sum, abs(lower), 0, lower < 0);
}

#if FINISH == FINISH_SUM && !out_IS_FLOAT && out_BITS == 64
#define HAS_SHORTCUT
INLINE out_vbits shortcut(const Lanes *lanes, const Parameters *parameters, vmask *settled) {
    *settled = ~lanes->lost & MASK(abs(lanes->upper) < 1UL << 30);
    if (!out_IS_SIGNED) *settled &= MASK(AS(long, lanes->wrapped) >= 0);
    return lanes->wrapped;
}
#endif
