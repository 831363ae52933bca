// For each line, the square of its error ratio: the sum of actual's squared errors over the
// baseline's, which counts as at least its usual one. It is zero for a line too short to judge.
// errors.cl wrote both operands.
//
// The usual error may come from other lines. It does not count in a line of which enough is `lost`,
// where the baseline is accurate and clearly better, or of which most is far `worse` than the
// baseline's very same elements. Among many lines, a lost one must have lost values of both signs:
// correct code loses the tail of a GELU or a sigmoid, but that has one sign. Expected zeros are
// counted apart, since a lost ReLU spoils all of those and none of the others.
//
// Where errors have travelled through many layers, all values of a quiet line may share one, as
// they do after flat attention. The baseline may be lucky in that one error, so a line that is
// merely `shifted` is not lost, unless the baseline is far too good there for luck.
#include "accumulators.h"
#include "comparison/measure/local/marks.cl"
#include "comparison/measure/local/reciprocal.cl"

// That of a local error of 1/32. A jump at a threshold, or a magnified error, is seldom so small.
#define QUIET_SQUARE (float)(1 << (SQUARE_BITS - 10))

// Luck seldom makes the baseline's error in a line so many times smaller than its usual one.
#define MOST_LUCK 32

INLINE Terms terms(Cursor cursor, const Parameters *parameters) {
    Terms all;
    vuint x = x_load(cursor), y = y_load(cursor);
    vfloat actual = AS(float, x & ~MARKS), baseline = AS(float, y & ~MARKS);
    all.count = present_lanes(cursor) & (actual >= 0);
    all.lost = all.count & ((x & MARK_LOST) != 0) & ((y & MARK_ACCURATE) != 0) &
               (actual >= CLEARLY_WORSE * CLEARLY_WORSE * baseline);
    all.zeros = all.count & ((x & MARK_ZERO) != 0);
    all.lost_zeros = all.lost & all.zeros;
    all.lost_negative = all.lost & ~all.zeros & ((x & MARK_NEGATIVE) != 0);
    all.lost_above = all.lost & ~all.zeros & ((x & MARK_ABOVE) != 0);
    all.lost_quietly = all.lost & ~all.zeros & (actual < QUIET_SQUARE);
    vfloat roundoff_square = as_float((uint)parameters->roundoff_square);
    float far_worse = (float)(int)parameters->far_worse;
    all.worse = all.count & (actual > far_worse * far_worse * fmax(baseline, roundoff_square));
    all.actual = all.count ? actual : (vfloat)0;
    all.baseline = all.count ? baseline : (vfloat)0;
    return all;
}

typedef struct {
    vlong all, zeros, lost, lost_negative, lost_above, lost_zeros, lost_quietly, worse;
} Counts;

// The counts of a State or of Lanes.
#define COUNTS_OF(from, widen)                                                    \
    {widen(from->count.value), widen(from->zeros.value), widen(from->lost.value), \
     widen(from->lost_negative.value), widen(from->lost_above.value),             \
     widen(from->lost_zeros.value), widen(from->lost_quietly.value),              \
     widen(from->worse.value)}
#define IN_EVERY_LANE(count) (vlong)(count)
#define AS_LONGS(counts) CONVERT(long, counts)

INLINE vmask are_enough(vlong lost, vlong among, long one_in) {
    return MASK((2 * lost > (vlong)SHORTEST_JUDGED) & (one_in * lost > among));
}

INLINE vmask are_of_both_kinds(vlong of_one_kind, vlong all) {
    return MASK((8 * of_one_kind > all) & (8 * (all - of_one_kind) > all));
}

INLINE vfloat at_most(vmask where, long square, vfloat usual) {
    return where ? fmin(usual, (vfloat)as_float((uint)square)) : usual;
}

// The least that the baseline's mean squared error counts as.
INLINE vfloat usual_squares(const Counts *counts, vfloat honest, const Parameters *parameters) {
    vfloat usual = as_float((uint)parameters->usual_square);
    vmask may_be_luck = MOST_LUCK * MOST_LUCK * honest > usual * CONVERT(float, counts->all);
    vlong lost = counts->lost - counts->lost_zeros;
    vlong values = counts->all - counts->zeros;
    long one_in = parameters->is_one_of_few ? 32 : 2;
    vmask has_both_signs = are_of_both_kinds(counts->lost_negative, lost);
    vmask is_shifted = has_both_signs & ~are_of_both_kinds(counts->lost_above, lost) &
                       (parameters->may_share_an_error ? may_be_luck : NO_LANE);
    vmask has_lost_values = are_enough(lost, values, one_in) & ~is_shifted;
    vmask has_lost_zeros = are_enough(counts->lost_zeros, counts->zeros, one_in);
    vmask has_lost_a_value = MASK((counts->lost_quietly > (vlong)0) &
                                  (values >= (vlong)SHORTEST_JUDGED));
    vmask is_lost = has_lost_values | has_lost_zeros |
                    (parameters->is_one_of_few ? has_lost_a_value : NO_LANE);
    vmask has_lost_many =
        has_lost_values | (are_enough(counts->lost_quietly, values, 4) & ~is_shifted);
    usual = at_most(MASK(2 * counts->worse > counts->all), parameters->roundoff_square, usual);
    usual = at_most(is_lost, parameters->least_square, usual);
    return at_most(has_lost_many & has_both_signs, parameters->noise_square, usual);
}

INLINE vuint squared_ratios(const Lanes *lanes, const Counts *counts,
                            const Parameters *parameters) {
    vfloat sizes = CONVERT(float, counts->all);
    vfloat honest = baseline_total(&lanes->baseline);
    vfloat usual = usual_squares(counts, honest, parameters) * sizes;
    vfloat ratios = actual_total(&lanes->actual) * reciprocal(honest > usual ? honest : usual);
    return AS(uint, sizes >= SHORTEST_JUDGED ? ratios : (vfloat)0);
}

INLINE out_uint finish(OWN State *state, const Parameters *parameters, int *fault) {
    Lanes lanes;
    actual_resume(&lanes.actual, &state->actual);
    baseline_resume(&lanes.baseline, &state->baseline);
    Counts counts = COUNTS_OF(state, IN_EVERY_LANE);
    return squared_ratios(&lanes, &counts, parameters).s0;
}

#define HAS_SHORTCUT
INLINE out_vbits shortcut(const Lanes *lanes, const Parameters *parameters, vmask *settled) {
    *settled = EVERY_LANE;
    Counts counts = COUNTS_OF(lanes, AS_LONGS);
    return squared_ratios(lanes, &counts, parameters);
}
