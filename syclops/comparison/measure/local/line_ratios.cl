// For each line, the square of its error ratio: the sum of actual's squared errors over the
// baseline's, which counts as at least its usual one. It is zero for a line too short to judge.
// errors.cl wrote both operands.
#include "accumulators.h"
#include "comparison/measure/local/reciprocal.cl"

INLINE Terms terms(Cursor cursor, const Parameters *parameters) {
    Terms all;
    vfloat actual = AS(float, x_load(cursor)), baseline = AS(float, y_load(cursor));
    all.count = present_lanes(cursor) & (actual >= 0);
    all.actual = all.count ? actual : (vfloat)0;
    all.baseline = all.count ? baseline : (vfloat)0;
    return all;
}

INLINE vuint squared_ratios(const Lanes *lanes, vfloat counts, const Parameters *parameters) {
    vfloat usual = counts * as_float((uint)parameters->usual_square);
    vfloat honest = baseline_total(&lanes->baseline);
    vfloat ratios = actual_total(&lanes->actual) * reciprocal(honest > usual ? honest : usual);
    return AS(uint, counts >= SHORTEST_JUDGED ? ratios : (vfloat)0);
}

INLINE out_uint finish(OWN State *state, const Parameters *parameters, int *fault) {
    Lanes lanes;
    actual_resume(&lanes.actual, &state->actual);
    baseline_resume(&lanes.baseline, &state->baseline);
    return squared_ratios(&lanes, (float)state->count.value, parameters).s0;
}

#define HAS_SHORTCUT
INLINE out_vbits shortcut(const Lanes *lanes, const Parameters *parameters, vmask *settled) {
    *settled = EVERY_LANE;
    return squared_ratios(lanes, CONVERT(float, lanes->count.value), parameters);
}
