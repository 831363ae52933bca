// Each side's first largest logit in each row.
#include "accumulators.h"
#include "comparison/measure/logits.cl"

INLINE Terms terms(Cursor cursor, const Parameters *parameters) {
    Terms all;
    all.actual.own = all.expected.other = x_load(cursor);
    all.expected.own = all.actual.other = y_load(cursor);
    all.actual.positions = all.expected.positions =
        lane_positions(cursor) + parameters->first_position;
    all.actual.included = all.expected.included =
        logit_lanes(cursor, all.actual.own, all.expected.own);
    return all;
}
