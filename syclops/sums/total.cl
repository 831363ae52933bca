// A sum of x, |x|, x * x or x * y, as TERM chooses. FINISH chooses whether the result is that sum,
// the mean of its terms, or its square root.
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
    bool is_mean_of_nothing = FINISH == FINISH_MEAN && count == 0;
    if (!is_mean_of_nothing && !is_special_or_zero(sum, count, &n)) {
        Wide wide = leading_bits(sum);
        if (FINISH == FINISH_ROOT) n = square_root(wide);
        else if (FINISH == FINISH_MEAN) n = leading_word(divide(wide, count));
        else n = leading_word(wide);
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
    // A lane of floats starts at -0, but the sum of no terms is +0.
    sum.high = SELECT(real_sint, lanes->count.value == 0, (vreal)0, sum.high);
#if FINISH != FINISH_SUM && REAL_BITS == 64
    sum = FINISH == FINISH_MEAN ? divided(sum, CONVERT(real, lanes->count.value)) : rooted(sum);
#elif FINISH != FINISH_SUM
    *settled = NO_LANE;
#endif
    return estimate_to_out(sum, total_specials(&lanes->total), settled);
#endif
}
