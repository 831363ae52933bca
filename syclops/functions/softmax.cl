// softmax, log_softmax and logsumexp. docs/proofs.md, "Softmax".
//
// A row's total is `tops` + `rest`: the number of its largest values, and e^(x - top) for the others.
#include "functions/exp_log.cl"
#include "functions/rows.cl"

INLINE Terms terms(Cursor cursor, const Parameters *parameters) { return (Terms){NO_LANE}; }
INLINE out_uint finish(OWN State *state, const Parameters *parameters, int *fault) { return 0; }

typedef struct {
    x_uint top;
    long count, tops, wide_terms;
    bool has_nan;
    Ball rest, whole;  // once `wide_terms` is set. `whole` is the total, or its log.
} Row;

INLINE vmask counted_lanes(Cursor cursor, x_vbits x) {
    x_uint minus_infinity = infinity_bits(x_format()) | 1UL << (x_BITS - 1);
    return included_lanes(cursor) & (x_HAS_INFINITY ? MASK(x != minus_infinity) : EVERY_LANE);
}

INLINE vmask top_lanes(x_vbits x, x_uint top) {
    return MASK(x_ordered(x) == x_ordered(SPLAT(x_uint, top)));
}

INLINE Row survey(Cursor row, Axis line) {
    x_vbits keys = 0, best = 0;
    vmask nans = NO_LANE;
    vlong count = 0;
    EACH_VECTOR({
        x_vbits x = x_load(cursor);
        vmask counted = counted_lanes(cursor, x);
        vmask is_higher = counted & MASK(x_ordered(x) >= keys);
        keys = SELECT(x_sint, is_higher, x_ordered(x), keys);
        best = SELECT(x_sint, is_higher, x, best);
        nans |= counted & x_is_nan(x);
        count -= CONVERT(long, counted);
    })
    Row found = {0, 0, 0, 0, ANY(nans)};
    x_uint key = 0;
    for (int lane = 0; lane < LANES; lane++) {
        found.count += LANE(long, count, lane);
        if (!LANE(long, count, lane) || LANE(x_uint, keys, lane) < key) continue;
        key = LANE(x_uint, keys, lane);
        found.top = LANE(x_uint, best, lane);
    }
    return found;
}

OUTLINE void sum_widely(Row *found, Cursor row, Axis line) {
    Ball top = ball_of(x_number(found->top)), rest = ball_of_long(0);
    found->tops = 0;
    for (long first = 0; first < line.extent; first += LANES) {
        Cursor cursor = along(row, line, first);
        x_vbits x = x_load(cursor);
        vmask counted = counted_lanes(cursor, x), tops = counted & top_lanes(x, found->top);
        found->tops += lane_count(tops);
        for (int lane = 0; lane < LANES && x_number(found->top).kind == FINITE; lane++) {
            if (!LANE(int, counted & ~tops, lane)) continue;
            Ball gap = minus(ball_of(x_number(LANE(x_uint, x, lane))), top);
            bool is_negligible = !has_no_digits(rest) && is_below(gap, rest.exponent);
            rest = is_negligible ? widened(rest, rest.exponent) : plus(rest, exp_of(gap));
        }
    }
    Ball beyond_one = plus(ball_of_long(found->tops - 1), rest);
    found->whole = KIND == KIND_SOFTMAX ? plus(beyond_one, ball_of_long(1)) : log1p_of(beyond_one);
    found->rest = rest;
    found->wide_terms = line.extent;
}

// For a finite x in a row whose top is finite.
INLINE Value wide_value(const Row *found, Ball x) {
    Ball top = ball_of(x_number(found->top)), gap = minus(x, top);
    if (KIND == KIND_LOGSUMEXP)
        return (Value){has_no_digits(top) ? ball_of_long(0) : top, found->whole};
    if (KIND == KIND_LOG_SOFTMAX) {
        if (is_exact_zero(gap)) gap = ball_of_long(0);
        if (gap.radius == 0)
            return (Value){gap, is_exact_zero(found->whole) ? gap : negated(found->whole)};
        bool is_x_larger = ball_top(x) > ball_top(top);
        return (Value){is_x_larger ? x : negated(top),
                       minus(is_x_larger ? negated(top) : x, found->whole)};
    }
    if (!is_exact_zero(gap)) return just(over(exp_of(gap), found->whole));
    Ball share = over(ball_of_long(1), ball_of_long(found->tops));
    return (Value){share, negated(times(share, over(found->rest, found->whole)))};
}

OUTLINE out_vbits evaluate_lanes(Row *found, Cursor row, Axis line, x_vbits x, out_vbits others,
                                 vmask lanes, vlong positions, Faults *faults) {
    UNPACK(out_uint, results, others);
    if (!found->wide_terms) sum_widely(found, row, line);
    for (int lane = 0; lane < LANES; lane++) {
        if (!LANE(int, lanes, lane)) continue;
        int fault = FAULT_NONE;
        results[lane] =
            round_value(wide_value(found, ball_of(x_number(LANE(x_uint, x, lane)))), &fault);
        note_fault(faults, LANE(long, positions, lane), fault);
        found->wide_terms++;
    }
    return VLOAD(results);
}

// A row with a NaN, with +inf or with nothing. One +inf takes all, and two cannot be weighed.
OUTLINE void fill_special_row(Row found, Cursor row, Axis line, Faults *faults) {
    long tops = 0;
    for (long first = 0; !found.has_nan && found.count && first < line.extent; first += LANES) {
        Cursor cursor = along(row, line, first);
        tops += lane_count(included_lanes(cursor) & top_lanes(x_load(cursor), found.top));
    }
    int fault = FAULT_NONE;
    if (KIND == KIND_LOGSUMEXP) {
        row.count = 1;
        out_store(row, SPLAT(out_uint, round_float(found.has_nan ? NAN
                                                   : tops        ? INFINITY
                                                                 : -INFINITY,
                                                   &fault)));
        note_fault(faults, row.at.position, fault);
        return;
    }
    out_vbits nan = round_float(NAN, &fault),
              all = tops == 1 ? round_float(KIND == KIND_SOFTMAX, &fault) : nan.s0;
    out_vbits none =
        found.count ? round_float(KIND == KIND_SOFTMAX ? 0 : -INFINITY, &fault) : nan.s0;
    for (long first = 0; first < line.extent; first += LANES) {
        Cursor cursor = along(row, line, first);
        x_vbits x = x_load(cursor);
        vmask takes =
            counted_lanes(cursor, x) & (found.has_nan ? EVERY_LANE : top_lanes(x, found.top));
        out_store(cursor, SELECT(out_sint, takes, all, none));
        for (int lane = 0; RARELY(fault) && lane < cursor.count; lane++)
            if (!LANE(int, takes, lane))
                note_fault(faults, LANE(long, lane_positions(cursor), lane), fault);
    }
}

#if HAS_FAST_PATH
// e^(x - top) within 2u, but at least e^-600.
INLINE vreal weights(vreal x, real top) {
    vreal gap = x - top, scale;
    vlong is_shallow = gap > -600;
    Estimate e = fast_exp(is_shallow ? gap : (vreal)-600,
                          is_shallow ? rounding_error(x, (vreal)-top, gap) : (vreal)0, &scale);
    return e.high * scale;
}

INLINE vreal to_odd(vreal first, vreal second) {
    return round_to_odd(first + second, rounding_error(first, second, first + second));
}

// `whole` is the reciprocal of the total, or its log.
INLINE out_vbits quick_result(vreal x, real top, real whole, real error, vmask counted,
                              vmask *settled) {
    if (KIND == KIND_SOFTMAX)
        return round_within(SELECT(long, counted, weights(x, top) * whole, (vreal)0), error,
                            settled);
    vreal gap = x - top + 0;
    vmask is_clear = *settled;
    out_vbits result =
        round_within(SELECT(long, counted, gap - whole, (vreal)-INFINITY), error, &is_clear);
    if (ALL(is_clear)) return result;
    // The gap is often a tie, from which a dominant term leaves it a hair away.
    vreal low = rounding_error(x, (vreal)-top, gap), reach = (fabs(low) + whole) * error;
    vmask is_refined = *settled & counted & MASK(fabs(gap) <= REAL_MAX);
    out_vbits refined = round_between(to_odd(gap, low - whole - reach),
                                      to_odd(gap, low - whole + reach), &is_refined);
    *settled = is_clear | is_refined;
    return SELECT(out_sint, is_clear, result, refined);
}
#define QUICK_RESULT quick_result(x_real_value(x), top, whole, error, counted, &settled)
#else
#define QUICK_RESULT 0
#endif

INLINE long fill_row(Cursor row, Axis line, OWN State *state, const Parameters *parameters,
                     Faults *faults) {
    Row found = survey(row, line);
    if (found.has_nan || !found.count || x_number(found.top).kind != FINITE) {
        fill_special_row(found, row, line, faults);
        return 0;
    }
    x_uint top_bits = found.top;
    vmask fits = NO_LANE;
#if HAS_FAST_PATH
    real top = x_real_value(SPLAT(x_uint, top_bits)).s0,
         error = 12 * 0x1p-53 + SUM_ERROR(line.extent);
    PairSum rest = {0, 0};
    vreal tops = 0;
    fits = EVERY_LANE;
    EACH_VECTOR({
        x_vbits x = x_load(cursor);
        vlong counted = CONVERT(long, counted_lanes(cursor, x));
        vlong is_top = x_real_value(x) == top;
        fits &= x_fits_real(x);
        tops += counted & is_top ? (vreal)1 : (vreal)0;
        add_to(&rest, counted & ~is_top ? weights(x_real_value(x), top) : (vreal)0);
    })
    fits = ALL(fits) ? EVERY_LANE : NO_LANE;
    real beyond_one = across_lanes(tops) - 1 + total_of(rest);
    real whole = KIND == KIND_SOFTMAX ? 1 / (1 + beyond_one) : log1p(beyond_one);
#endif

#if KIND == KIND_LOGSUMEXP
    out_vbits result = 0;
#if HAS_FAST_PATH
    real reach = found.count > 1 ? (fabs(top) + whole) * error + 0x1p-800 : 0;
    result = round_between((vreal)(top + whole - reach), (vreal)(top + whole + reach), &fits);
#endif
    if (!fits.s0)
        result = evaluate_lanes(&found, row, line, SPLAT(x_uint, top_bits), result,
                                LANE_NUMBERS == 0, (vlong)row.at.position, faults);
    row.count = 1;
    out_store(row, result);
#else
    int fault = FAULT_NONE;
    out_vbits none = round_float(KIND == KIND_SOFTMAX ? 0 : -INFINITY, &fault);
    EACH_VECTOR({
        x_vbits x = x_load(cursor);
        vmask counted = counted_lanes(cursor, x);
        vmask settled = fits;
        out_vbits result = QUICK_RESULT;
        if (RARELY(!ALL(settled))) {
            if (ANY(counted & ~settled))
                result = evaluate_lanes(&found, row, line, x, result, counted & ~settled,
                                        lane_positions(cursor), faults);
            result = SELECT(out_sint, counted, result, none);
            for (int lane = 0; fault && lane < cursor.count; lane++)
                if (!LANE(int, counted, lane))
                    note_fault(faults, LANE(long, lane_positions(cursor), lane), fault);
        }
        out_store(cursor, result);
    })
#endif
    return found.wide_terms;
}
