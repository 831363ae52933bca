// softmax, log_softmax and logsumexp in vectors. docs/proofs.md, "Softmax".
//
// The first pass finds a row's top, and the second adds up the weights e^(x - top). The top's own
// weight is exactly 1, so the errors of the weights are a share of the rest of the total.
#include "accumulators.h"
#include "functions/counted.cl"
#include "functions/exp_log.cl"
#include "functions/pair_exp_log.cl"

// `whole` is the reciprocal of the total, or its log. A row with nothing in it has a top of -inf.
// One with +inf, or with an integer that no real holds, has +inf, and is left unsettled.
typedef struct { vreal top, error; Pair whole; } Row;

#if KIND == KIND_SOFTMAX
#define HAS_KEPT
#endif
// Beside the top's 1, the total would hold a tiny rest to only one real's digits.
#define COUNTS_TOPS (HAS_PAIR_PATH && KIND != KIND_SOFTMAX)
#define NOTHING (KIND == KIND_SOFTMAX ? (vreal)0 : (vreal)-INFINITY)

#if HAS_QUICK_PATH
typedef vreal Kept;

// Within 2u, but at least e^-600.
INLINE Kept weights(vreal x, vreal top) {
    vreal gap = x - top, scale;
    vlong is_shallow = gap > -600;
    Estimate e = fast_exp(is_shallow ? gap : (vreal)-600,
                          is_shallow ? rounding_error(x, -top, gap) : (vreal)0, &scale);
    return e.high * scale;
}

INLINE void add_weights(Lanes *lanes, Kept weight, vmask counted) {
    total_add(&lanes->total, SELECT(long, counted, weight, (vreal)0));
}

// `error` is relative, and covers a whole result.
INLINE void learn_total(Row *row, Estimate rest) {
    row->whole.high = KIND == KIND_SOFTMAX ? 1 / (1 + rest.high) : log1p(rest.high);
    vreal size = KIND == KIND_SOFTMAX ? 1 + rest.high : rest.high;
    row->error = 18 * 0x1p-53 + (rest.slack == 0 ? (vreal)0 : rest.slack / size);
}

INLINE vreal to_odd(vreal first, vreal second) {
    return round_to_odd(first + second, rounding_error(first, second, first + second));
}

INLINE out_vbits shares(Kept weight, const Row *row, vmask counted, vreal others, vmask *settled) {
    vreal share = weight * row->whole.high;
    return round_within(SELECT(long, counted, share, others), row->error, settled);
}

INLINE out_vbits log_shares(vreal x, const Row *row, vmask counted, vreal others, vmask *settled) {
    vreal gap = x - row->top + 0, whole = row->whole.high;
    vmask is_clear = *settled;
    out_vbits result =
        round_within(SELECT(long, counted, gap - whole, others), row->error, &is_clear);
    if (ALL(is_clear)) return result;
    // The gap is often a tie, from which a dominant term leaves it a hair away.
    vreal low = rounding_error(x, -row->top, gap), reach = (fabs(low) + whole) * row->error;
    vmask is_refined = *settled & counted & MASK(fabs(gap) <= REAL_MAX);
    out_vbits refined = round_between(to_odd(gap, low - whole - reach),
                                      to_odd(gap, low - whole + reach), &is_refined);
    *settled = is_clear | is_refined;
    return SELECT(out_sint, is_clear, result, refined);
}

INLINE out_vbits log_totals(const Row *row, vmask *settled) {
    vreal top = row->top, whole = row->whole.high;
    vreal reach = whole > 0 ? (fabs(top) + whole) * row->error + 0x1p-800 : (vreal)0;
    return round_between(top + whole - reach, top + whole + reach, settled);
}

#else
typedef Scaled Kept;

// They are at least e^-EXP_REACH, which no result can tell from zero.
INLINE Kept weights(vreal x, vreal top) {
    Pair gap = sum_of(x, -top);
    return pair_exp(either_pair(gap.high > -EXP_REACH, gap, pair_of(-EXP_REACH, 0)), true);
}

INLINE void add_weights(Lanes *lanes, Kept scaled, vmask counted) {
    Pair weight = unscaled_down_to(scaled, LOWEST_NORMAL_POWER);
    weight = either_pair(CONVERT(real_sint, counted), weight, pair_of(0, 0));
    total_add(&lanes->total, weight.high);
    total_add_from(&lanes->total, weight.low, 1);
}

// `error` is relative for a softmax. For the others it is absolute, and covers only `whole`.
INLINE void learn_total(Row *row, Estimate rest) {
    // The second term is for up to 2^40 weights that were raised to the smallest normal real.
    vreal slack = rest.slack + (rest.high > 0 ? (vreal)power_of_two(LOWEST_NORMAL_POWER + 42) : 0);
    slack = fma(rest.high, (vreal)EXP_ERROR, slack);
    Pair total = tidied(pair_plus_real(pair_of(rest.high, rest.low), 1));
    Pair reciprocal = tidied(pair_over(pair_of(1, 0), total));
    if (KIND == KIND_SOFTMAX) {
        row->whole = reciprocal;
        row->error = fma(slack, reciprocal.high, (vreal)(EXP_ERROR + 28 * SQUARED_ROUNDOFF));
    } else {
        row->whole = tidied(pair_log1p(pair_of(rest.high, rest.low)));
        row->error = fma(slack, reciprocal.high, row->whole.high * LOG_ERROR);
    }
}

INLINE out_vbits shares(Kept share, const Row *row, vmask counted, vreal others, vmask *settled) {
    vpower is_counted = CONVERT(real_sint, counted);
    share.pair = either_pair(is_counted, pair_times(share.pair, row->whole), pair_of(others, 0));
    share.power &= is_counted;
    return round_scaled(share, row->error, settled);
}

// A first term and `whole` or its opposite, which may cancel. An exact sum needs no margin.
INLINE out_vbits round_sum(Pair first, Pair whole, vreal error, vmask *settled) {
    Pair sum = pair_plus(first, whole);
    vreal size = fabs(first.low) + fabs(whole.low) + fabs(sum.low);
    vreal margin = error == 0 ? (vreal)0 : fma(size, (vreal)(4 * ROUNDOFF), error);
    vpower is_finite = fabs(sum.high) <= REAL_MAX;
    sum = either_pair(is_finite, sum, pair_of(sum.high, 0));
    return round_pair(sum, is_finite ? margin : 0, settled);
}

INLINE out_vbits log_shares(vreal x, const Row *row, vmask counted, vreal others, vmask *settled) {
    Pair gap = sum_of(x, -row->top);
    *settled &= ~counted | MASK(gap.high != -INFINITY);
    vpower is_counted = CONVERT(real_sint, counted);
    gap = either_pair(is_counted, pair_of(gap.high + 0, gap.low), pair_of(others, 0));
    Pair whole = either_pair(is_counted, opposite_pair(row->whole), pair_of(0, 0));
    // The gap is often a tie, from which a dominant term leaves it a hair away.
    vreal most = row->error - whole.high;
    vpower is_a_hair = (whole.high < 0) & (most < fabs(gap.low) * (ROUNDOFF / 2));
    gap.low = is_a_hair ? round_to_odd(gap.low, (vreal)-1) : gap.low;
    whole = either_pair(is_a_hair, pair_of(0, 0), whole);
    return round_sum(gap, whole, is_a_hair ? 0 : row->error, settled);
}

INLINE out_vbits log_totals(const Row *row, vmask *settled) {
    return round_sum(pair_of(row->top, 0), row->whole, row->error, settled);
}
#endif

INLINE void take(Lanes *lanes, Cursor cursor, const Row *row, const Parameters *parameters,
                 int pass) {
    x_vbits bits = x_load(cursor);
    vreal x = x_real_value(bits);
    if (pass == 0) {
        x = SELECT(real_sint, x_fits_real(bits), x, (vreal)INFINITY);
        top_add(&lanes->top, SELECT(real_sint, included_lanes(cursor), x, (vreal)-INFINITY));
    } else {
        Kept weight = weights(x, row->top);
        if (cursor.kept) *(private Kept *)cursor.kept = weight;
        vmask counted = COUNTED_LANES(cursor, bits);
        if (COUNTS_TOPS) {
            vmask is_top = counted & MASK(x == row->top);
            tops_add(&lanes->tops, SELECT(real_sint, is_top, (vreal)1, (vreal)0));
            counted &= ~is_top;
        }
        add_weights(lanes, weight, counted);
    }
}

INLINE void learn(Row *row, const Lanes *lanes, const Parameters *parameters, int pass) {
    if (pass == 0) {
        row->top = lanes->top.value;
        return;
    }
    // A row without a finite top counts as that top alone. A NaN then spoils it through `whole`.
    vpower is_finite = fabs(row->top) <= REAL_MAX;
    total_Lanes total = lanes->total;
    Estimate other_tops = tops_less(&lanes->tops, 1);
    if (COUNTS_TOPS) {
        total_add(&total, other_tops.high);
        total_add(&total, other_tops.low);
    }
    Estimate rest = total_less(&total, COUNTS_TOPS ? 0 : 1);
    if (COUNTS_TOPS) rest.slack += other_tops.slack;
    learn_total(row, (Estimate){is_finite ? rest.high : 0, is_finite ? rest.low : 0,
                                is_finite ? rest.slack : 0});
    row->whole.high = row->top == row->top ? row->whole.high : row->top;
}

INLINE out_vbits apply(Cursor cursor, const Row *row, vmask *settled) {
    *settled = MASK(row->top != INFINITY);
    if (SUMS_UP) return log_totals(row, settled);
    cursor.skip = 0;  // lanes that are filled a second time must get the same result
    x_vbits bits = x_load(cursor);
    vmask counted = COUNTED_LANES(cursor, bits);
    vreal x = x_real_value(bits), others = row->top == -INFINITY ? (vreal)NAN : NOTHING;
    if (KIND == KIND_LOG_SOFTMAX) return log_shares(x, row, counted, others, settled);
    Kept weight;
    if (cursor.kept) weight = *(private Kept *)cursor.kept;
    else weight = weights(x, row->top);
    return shares(weight, row, counted, others, settled);
}
