// x as a suspected bug would have changed it. If `digits` is given, that is x rounded to a narrower
// format. Otherwise it is x * scale + offset.
#include "convert.cl"
#include "functions/ball.cl"

OUTLINE Number adjust(Number n, Number scale, Number offset, const Parameters *parameters) {
    if (n.kind != FINITE) return n;
    if (parameters->digits) {
        bool inexact;
        int unit = max(top_exponent(n) + 1 - (int)parameters->digits, (int)parameters->unit);
        if (n.digits == 0 || unit <= n.exponent) return n;
        return finite_number(round_to_unit(n, unit, parameters->rounding, &inexact), unit,
                             n.negative);
    }
    return midpoint(plus(times(ball_of(n), ball_of(scale)), ball_of(offset)));
}

INLINE out_vbits apply(Cursor cursor, const Parameters *parameters, Faults *faults) {
    x_vbits x = x_load(cursor);
    scale_vbits scale = scale_load(cursor);
    offset_vbits offset = offset_load(cursor);
    vmask settled = NO_LANE;
    out_vbits result = 0;
#if REAL_BITS == 64
    settled = parameters->digits ? NO_LANE : x_fits_real(x) & x_is_finite(x);
    vreal value = fma(x_real_value(x), scale_real_value(scale), offset_real_value(offset));
    result = real_to_out(value, &settled);
    if (ALL(settled)) return result;
#endif
    UNPACK(out_uint, results, result);
    for (int lane = 0; lane < cursor.count; lane++) {
        Number n = adjust(x_number(LANE(x_uint, x, lane)),
                          scale_number(LANE(scale_uint, scale, lane)),
                          offset_number(LANE(offset_uint, offset, lane)), parameters);
        results[lane] = number_to_out(n, cursor, lane, faults);
    }
    return VLOAD(results);
}
