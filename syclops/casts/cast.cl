// out = x, checked. `source` is x's dtype.
#include "convert.cl"

INLINE out_vbits apply(Cursor cursor, const Parameters *parameters, Faults *faults) {
    x_vbits x = x_load(cursor);
    vmask settled = EVERY_LANE;
    out_vbits result = source_to_out(x, &settled);
    if (SOURCE_ALWAYS_SETTLES) return result;
    if (ALL(settled)) return result;

    UNPACK(out_uint, results, result);
    for (int lane = 0; lane < cursor.count; lane++)
        if (!LANE(int, settled, lane))
            results[lane] = number_to_out(x_number(LANE(x_uint, x, lane)), cursor, lane, faults);
    return VLOAD(results);
}
