// For each line, the square of its error ratio: the sum of actual's squared errors over the
// baseline's, which counts as at least its usual one. It is zero for a line too short to judge.
// errors.cl wrote both operands.
//
// The usual error may come from other lines. It does not count in a line of which enough is `lost`,
// where the baseline is accurate and clearly better, or of which most is far `worse` than the
// baseline's very same elements. Among many lines, a lost one must have lost values of both signs:
// correct code loses the tail of a GELU or a sigmoid, but that has one sign.
#include "accumulators.h"
#include "comparison/measure/local/marks.cl"
#include "comparison/measure/local/reciprocal.cl"

INLINE Terms terms(Cursor cursor, const Parameters *parameters) {
    Terms all;
    vuint x = x_load(cursor), y = y_load(cursor);
    vfloat actual = AS(float, x & ~MARKS), baseline = AS(float, y & ~MARKS);
    all.count = present_lanes(cursor) & (actual >= 0);
    all.lost = all.count & ((x & MARK_LOST) != 0) & ((y & MARK_ACCURATE) != 0) &
               (actual >= CLEARLY_WORSE * CLEARLY_WORSE * baseline);
    all.lost_negative = all.lost & ((x & MARK_NEGATIVE) != 0);
    vfloat roundoff_square = as_float((uint)parameters->roundoff_square);
    float far_worse = (float)(int)parameters->far_worse;
    all.worse = all.count & (actual > far_worse * far_worse * fmax(baseline, roundoff_square));
    all.actual = all.count ? actual : (vfloat)0;
    all.baseline = all.count ? baseline : (vfloat)0;
    return all;
}

// For counts that are scalars or vectors.
#define HAS_BOTH_SIGNS(lost, negative) \
    (((negative) > (lost) / 8) & ((lost) - (negative) > (lost) / 8))

INLINE vuint squared_ratios(const Lanes *lanes, vfloat counts, vmask is_lost, vmask has_both_signs,
                            vmask is_worse, const Parameters *parameters) {
    vfloat usual = as_float((uint)parameters->usual_square);
    usual = is_worse ? fmin(usual, (vfloat)as_float((uint)parameters->roundoff_square)) : usual;
    vfloat least = has_both_signs ? (vfloat)as_float((uint)parameters->noise_square)
                                  : (vfloat)as_float((uint)parameters->least_square);
    usual = is_lost ? fmin(usual, least) : usual;
    usual *= counts;
    vfloat honest = baseline_total(&lanes->baseline);
    vfloat ratios = actual_total(&lanes->actual) * reciprocal(honest > usual ? honest : usual);
    return AS(uint, counts >= SHORTEST_JUDGED ? ratios : (vfloat)0);
}

INLINE out_uint finish(OWN State *state, const Parameters *parameters, int *fault) {
    Lanes lanes;
    actual_resume(&lanes.actual, &state->actual);
    baseline_resume(&lanes.baseline, &state->baseline);
    long lost = state->lost.value;
    bool is_enough = 2 * lost > SHORTEST_JUDGED && parameters->one_in * lost > state->count.value;
    vmask is_lost = is_enough ? EVERY_LANE : NO_LANE;
    vmask is_worse = 2 * state->worse.value > state->count.value ? EVERY_LANE : NO_LANE;
    vmask both = HAS_BOTH_SIGNS(lost, state->lost_negative.value) ? EVERY_LANE : NO_LANE;
    float count = (float)state->count.value;
    return squared_ratios(&lanes, count, is_lost, both, is_worse, parameters).s0;
}

#define HAS_SHORTCUT
INLINE out_vbits shortcut(const Lanes *lanes, const Parameters *parameters, vmask *settled) {
    *settled = EVERY_LANE;
    vmask is_lost = (2 * lanes->lost.value > SHORTEST_JUDGED) &
                    MASK(parameters->one_in * CONVERT(long, lanes->lost.value) >
                         CONVERT(long, lanes->count.value));
    vmask is_worse = 2 * lanes->worse.value > lanes->count.value;
    vmask both = HAS_BOTH_SIGNS(lanes->lost.value, lanes->lost_negative.value);
    vfloat counts = CONVERT(float, lanes->count.value);
    return squared_ratios(lanes, counts, is_lost, both, is_worse, parameters);
}
