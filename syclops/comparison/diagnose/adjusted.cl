// x as a suspected bug would have changed it. If `digits` is given, that is x rounded to a narrower
// format. Otherwise it is x * scale + offset.
#include "convert.cl"
#include "functions/ball.cl"

OUTLINE Number adjust(Number n, const Parameters *parameters) {
    if (n.kind != FINITE) return n;
    if (parameters->digits) {
        bool inexact;
        int unit = max(top_exponent(n) + 1 - (int)parameters->digits, (int)parameters->unit);
        if (n.digits == 0 || unit <= n.exponent) return n;
        return finite_number(round_to_unit(n, unit, parameters->rounding, &inexact), unit,
                             n.negative);
    }
    Ball scale = ball_of(constant_number(parameters->scale));
    return midpoint(plus(times(ball_of(n), scale), ball_of(constant_number(parameters->offset))));
}

INLINE out_vbits apply(Cursor cursor, const Parameters *parameters, Faults *faults) {
    x_vbits x = x_load(cursor);
    vmask settled = NO_LANE;
    out_vbits result = 0;
#if REAL_BITS == 64
    settled = parameters->digits ? NO_LANE : x_fits_real(x) & x_is_finite(x);
    vreal scale = as_double(parameters->scale), offset = as_double(parameters->offset);
    result = real_to_out(fma(x_real_value(x), scale, offset), &settled);
    if (ALL(settled)) return result;
#endif
    UNPACK(out_uint, results, result);
    for (int lane = 0; lane < cursor.count; lane++) {
        Number n = adjust(x_number(LANE(x_uint, x, lane)), parameters);
        results[lane] = number_to_out(n, cursor, lane, faults);
    }
    return VLOAD(results);
}
