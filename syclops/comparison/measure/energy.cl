// The exact sum of the finite y squared, and their number. Fills are left out of both.
#include "accumulators.h"
#include "comparison/measure/fills.cl"

INLINE Terms terms(Cursor cursor, const Parameters *parameters) {
    Terms all;
    y_vbits y = y_load(cursor);
    all.count = included_lanes(cursor) & y_is_finite(y) & ~may_be_a_fill(y);
    all.squares = squares_product(y, y, all.count);
    return all;
}
