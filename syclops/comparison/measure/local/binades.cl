// Counts the expected values by their biased exponent. The table is the whole result.
#include "accumulators.h"
#include "comparison/measure/local/keys.cl"

INLINE Terms terms(Cursor cursor, const Parameters *parameters) {
    y_vbits y = y_load(cursor);
    vuint keys = expected_keys(y, included_lanes(cursor) & y_is_finite(y));
    count_lanes(cursor, exponents_of(keys), keys != 0);
    Terms none;
    none.hard = NO_LANE;
    return none;
}
