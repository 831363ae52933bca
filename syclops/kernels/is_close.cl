// out = whether x is within the tolerance of y, for map.cl.
#include "verdict.cl"

typedef Tolerance Parameters;

INLINE out_vbits apply(Cursor cursor, const Parameters *tolerance, Faults *faults) {
    return CONVERT(uchar, passing_lanes(x_load(cursor), y_load(cursor), tolerance) & 1);
}
