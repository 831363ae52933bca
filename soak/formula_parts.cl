// One part of what a unary function's formula in pairs gives, before it is rounded.
#define WITHOUT_APPLY
#include "functions/unary.cl"

INLINE out_vbits apply(Cursor cursor, const Parameters *parameters, Faults *faults) {
    vmask settled = EVERY_LANE;
    vreal error;
    Scaled value = in_pairs(x_real_value(x_load(cursor)), &error, &settled);
    vreal parts[] = {value.pair.high, value.pair.low, CONVERT(real, value.power),
                     SELECT(real_sint, settled, error, (vreal)NAN)};
    return AS(out_uint, parts[PART]);
}
