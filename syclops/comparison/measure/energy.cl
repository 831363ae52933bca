// The exact sum of the finite y squared, and their number. Fills are only counted, apart.
#include "accumulators.h"
#include "comparison/measure/fills.cl"

INLINE Terms terms(Cursor cursor, const Parameters *parameters) {
    Terms all;
    y_vbits y = y_load(cursor);
    vmask finite = included_lanes(cursor) & y_is_finite(y);
    all.fills = finite & may_be_a_fill(y);
    all.count = finite & ~all.fills;
    all.squares = squares_product(y, y, all.count);
    return all;
}
