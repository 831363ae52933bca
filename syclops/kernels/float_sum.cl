// Sums with a float operand. Unless CONSISTENT, the lanes' additions round.
#include "convert.cl"
#include "expansion.cl"
#include "sum.cl"

#define PRODUCT_DIGITS (x_DIGITS + OTHER(DIGITS))
// A lane takes fewer than 2^27 terms, so a sum of terms up to this size cannot overflow.
#define HEADROOM (CONSISTENT ? 0 : 32)
#define TERM_TOP (x_TOP + (IS_PRODUCT ? OTHER(TOP) : 0))
// The rounding error of an infinite product would be NaN.
#define NEVER_TOO_LARGE                                                             \
    (IS_PRODUCT ? PRODUCT_DIGITS <= REAL_DIGITS && TERM_TOP + HEADROOM < REAL_TOP \
                : CONSISTENT || TERM_TOP + HEADROOM < REAL_TOP)
#define NEVER_TOO_SMALL \
    (!IS_PRODUCT || PRODUCT_DIGITS <= REAL_DIGITS && x_UNIT + OTHER(UNIT) > 2 - REAL_TOP)

typedef struct {
    Expansion sum;
    vint count;
    vmask lost;
} Lanes;

INLINE void start_lanes(Lanes *lanes) {
    start_expansion(&lanes->sum);
    lanes->count = lanes->lost = 0;
}

INLINE void add(Lanes *lanes, Cursor cursor, const Parameters *parameters, State *state) {
    x_vbits x = x_load(cursor);
    OTHER(vbits) y = OTHER(load)(cursor);
    vreal a = x_real_value(x), b = OTHER(real_value)(y);
    if (TERM == TERM_MAGNITUDE) a = fabs(a);

    vmask included = included_lanes(cursor), ordinary = x_fits_real(x) & OTHER(fits_real)(y);
    if (FINITE_ONLY) included &= x_is_finite(x);
    vreal size = fabs(IS_PRODUCT ? a * b : a);
    if (!NEVER_TOO_LARGE) ordinary &= MASK(size <= REAL_MAX * power_of_two(-HEADROOM));
    if (!NEVER_TOO_SMALL) ordinary &= MASK((size >= SMALLEST_SAFE) | (a == 0) | (b == 0));
    lanes->count -= included;
    a = SELECT(real_sint, included, a, NO_TERM);
    b = SELECT(real_sint, included, b, (vreal)0);
    vmask hard = included & ~ordinary;
    if (RARELY(ANY(hard))) {
        if (IS_GIVEN(state)) add_hard_lanes(state, x, y, hard);
        else lanes->lost |= hard;
        a = SELECT(real_sint, hard, NO_TERM, a);
        b = SELECT(real_sint, hard, (vreal)0, b);
    }

    Accumulator *spill = IS_GIVEN(state) ? &state->sum : 0;
    vmask lost = NO_LANE;
    vreal *rounded = lanes->sum.level;
    if (!CONSISTENT) *rounded = IS_PRODUCT ? fma(a, b, *rounded) : *rounded + a;
    else if (IS_PRODUCT) lost = accumulate_product(&lanes->sum, a, b, PRODUCT_DIGITS, spill);
    else lost = accumulate(&lanes->sum, a, 0, spill);
    if (!IS_GIVEN(state)) lanes->lost |= lost;
}

INLINE void drain(State *state, const Lanes *lanes, int lane) {
    state->count += LANE(int, lanes->count, lane);
    drain_expansion(&state->sum, &lanes->sum, lane);
}

// Only a double's quotient and root are correctly rounded on every device.
#if out_IS_FLOAT && \
    (FINISH == FINISH_SUM ? out_BITS <= REAL_BITS : REAL_BITS == 64 && out_BITS < 64)
#define HAS_SHORTCUT
INLINE out_vbits shortcut(const Lanes *lanes, const Parameters *parameters, vmask *settled) {
    vreal first = lanes->sum.level[0];
    vreal second = LEVELS > 1 ? lanes->sum.level[LEVELS > 1] : (vreal)0;
    vreal value = second == 0 ? first : first + second;
    vreal error = rounding_error(first, second, value);
    *settled = ~lanes->lost & (lanes->count > 0) & MASK(fabs(error) <= REAL_MAX);
    for (int i = 2; i < LEVELS; i++) *settled &= MASK(lanes->sum.level[i] == 0);
#if FINISH != FINISH_SUM
    vreal count = CONVERT(real, lanes->count), sum = value;
    value = FINISH == FINISH_MEAN ? sum / count : sqrt(sum);
    vmask exact =
        MASK((error == 0) & (fma(value, FINISH == FINISH_MEAN ? count : value, -sum) == 0));
    vreal margin = value * power_of_two(-48);
    *settled &=
        exact | MASK(out_nearest_steps(value - margin) == out_nearest_steps(value + margin));
#elif out_BITS < REAL_BITS
    value = round_to_odd(value, error);
#endif
    return real_to_out(value, settled);
}
#endif
