// The sums of x and of y over the finite pairs, which a correlation needs.
#include "accumulators.h"

INLINE Terms terms(Cursor cursor, const Parameters *parameters) {
    Terms all;
    x_vbits x = x_load(cursor);
    y_vbits y = y_load(cursor);
    vmask finite = included_lanes(cursor) & x_is_finite(x) & y_is_finite(y);
    all.actual = actual_value(x, finite);
    all.expected = expected_value(y, finite);
    return all;
}
