// Whether any x is outside the tolerance of its y. An operand named `passes` gets each verdict.
#include "accumulators.h"
#include "comparison/measure/fills.cl"
#include "comparison/measure/verdict.cl"

INLINE Terms terms(Cursor cursor, const Parameters *tolerance) {
    Terms all;
    y_vbits y = y_load(cursor);
    vmask included = included_lanes(cursor);
    vmask passes = verdicts(cursor, x_load(cursor), y, tolerance);
    all.included = included;
    all.failed = included & ~passes;
#ifdef passes_BITS
    passes_store(cursor, CONVERT(uchar, passes & 1));
#endif
    all.energy = included & ~may_be_a_fill(y) ? rough_size(y) : (vfloat)0;
    return all;
}

#ifndef passes_BITS
#define HAS_EARLY_END
INLINE bool is_decided(const Lanes *lanes) { return ANY(lanes->failed.value); }
#endif
