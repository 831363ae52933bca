// How many y of each row exceed `chosen`, which is y where x is largest.
#include "accumulators.h"
#include "comparison/measure/logits.cl"

INLINE Terms terms(Cursor cursor, const Parameters *parameters) {
    Terms all;
    y_vbits y = y_load(cursor);
    all.above = logit_lanes(cursor, x_load(cursor), y) &
                MASK(y_ordered(y) > y_ordered(chosen_load(cursor)));
    return all;
}
