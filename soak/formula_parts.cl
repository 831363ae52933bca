// One part of what a unary function's formula in pairs gives, before it is rounded.
#define WITHOUT_APPLY
#include "functions/unary.cl"

INLINE out_vbits apply(Cursor cursor, const Parameters *parameters, Faults *faults) {
    vmask settled = EVERY_LANE;
    vreal error;
    Scaled value = in_pairs(x_real_value(x_load(cursor)), &error, &settled);
    // Other formulas build on these two, whose own bounds are therefore tighter.
    if (FUNCTION == FUNCTION_EXP) error = EXP_ERROR;
    if (FUNCTION == FUNCTION_LOG) error = LOG_ERROR;
    vreal parts[] = {value.pair.high, value.pair.low, CONVERT(real, value.power),
                     SELECT(real_sint, settled, error, (vreal)NAN)};
    return AS(out_uint, parts[PART]);
}
