// out = |x - y|.
#include "abs_diff/rounded.cl"

INLINE out_vbits apply(Cursor cursor, const Parameters *parameters, Faults *faults) {
    x_vbits x = x_load(cursor);
    y_vbits y = y_load(cursor);
    vmask settled;
    out_vbits result = ordinary_lanes(x, y, &settled);
    if (ALWAYS_SETTLED) return result;
    if (ALL(settled)) return result;

    UNPACK(x_uint, xs, x);
    UNPACK(y_uint, ys, y);
    UNPACK(int, done, settled);
    UNPACK(out_uint, results, result);
    for (int lane = 0; lane < cursor.count; lane++) {
        if (done[lane]) continue;
        Number difference = absolute_difference(x_number(xs[lane]), y_number(ys[lane]));
        results[lane] = number_to_out(difference, cursor, lane, faults);
    }
    return VLOAD(results);
}
