// The variance, (n * sum(x^2) - sum(x)^2) / (n * (n - correction)); or with ROOT its square root.
#include "accumulators.h"
#include "sums/results.cl"

INLINE Terms terms(Cursor cursor, const Parameters *parameters) {
    Terms all;
    x_vbits x = x_load(cursor);
    all.count = included_lanes(cursor);
    all.total = total_value(x, all.count);
    all.squares = squares_product(x, x, all.count);
    return all;
}

INLINE out_uint finish(OWN State *state, const Parameters *parameters, int *fault) {
    Fixed spread = squares_fixed(&state->squares);
    long count = state->count.value;
    // The degrees of freedom, n - correction, in units of 2^-CORRECTION_BITS.
    long freedom = (count << CORRECTION_BITS) - parameters->correction;
    Number n = special_number(UNDEFINED, 0);
    if (count && freedom > 0 && is_finite_sum(spread)) {
        to_spread(spread, total_fixed(&state->total), count);
        if (!is_special_or_zero(spread, 0, &n)) {
            Wide wide = divide(divide(leading_bits(spread), count), freedom);
            wide.exponent += CORRECTION_BITS;
            n = ROOT ? square_root(wide) : leading_word(wide);
        }
    }
    return encode(n, out_format(), ROUNDING, OVERFLOW, fault);
}

// docs/proofs.md, "The variance".
#define HAS_SHORTCUT
INLINE out_vbits shortcut(const Lanes *lanes, const Parameters *parameters, vmask *settled) {
#if REAL_BITS == 64
    vreal count = CONVERT(real, lanes->count.value);
    vreal freedom = count - parameters->correction * power_of_two(-CORRECTION_BITS);
    Estimate spread =
        spread_of(total_estimate(&lanes->total), squares_estimate(&lanes->squares), count);
    Estimate variance = divided(divided(spread, count), freedom);
    *settled = MASK(freedom > 0) & (squares_specials(&lanes->squares) == 0);
    return estimate_to_out(ROOT ? rooted(variance) : variance, 0, settled);
#else
    *settled = NO_LANE;
    return 0;
#endif
}
