// The sum of x, |x|, x * x or x * y; and that, its mean or its root.
#include "accumulators.h"
#include "sums/results.cl"

INLINE Terms terms(Cursor cursor, const Parameters *parameters) {
    Terms all;
    x_vbits x = x_load(cursor);
    all.count = included_lanes(cursor);
#if TERM == TERM_VALUE
    all.total = total_value(x, all.count);
#elif TERM == TERM_MAGNITUDE
    all.total = total_value(x_magnitude(x), all.count);
#elif TERM == TERM_SQUARE
    all.total = total_product(x, x, all.count);
#else
    all.total = total_product(x, y_load(cursor), all.count);
#endif
    return all;
}

INLINE out_uint finish(OWN State *state, const Parameters *parameters, int *fault) {
    Fixed sum = total_fixed(&state->total);
    long count = state->count.value;
    Number n = special_number(UNDEFINED, 0);
    if ((count || FINISH != FINISH_MEAN) && !is_special_or_zero(sum, count, &n)) {
        Wide wide = leading_bits(sum);
        n = FINISH == FINISH_ROOT
                ? square_root(wide)
                : leading_word(FINISH == FINISH_MEAN ? divide(wide, count) : wide);
    }
    return encode(n, out_format(), ROUNDING, OVERFLOW, fault);
}

#define HAS_SHORTCUT
INLINE out_vbits shortcut(const Lanes *lanes, const Parameters *parameters, vmask *settled) {
    *settled = EVERY_LANE;
#if FINISH == FINISH_SUM && defined(source_BITS)
    return source_to_out(AS(ulong, total_as_long(&lanes->total, settled)), settled);
#else
    Estimate sum = total_estimate(&lanes->total);
    sum.high = SELECT(real_sint, lanes->count.value == 0, (vreal)0, sum.high);
#if FINISH != FINISH_SUM && REAL_BITS == 64
    sum = FINISH == FINISH_MEAN ? divided(sum, CONVERT(real, lanes->count.value)) : rooted(sum);
#elif FINISH != FINISH_SUM
    *settled = NO_LANE;
#endif
    return estimate_to_out(sum, total_specials(&lanes->total), settled);
#endif
}
