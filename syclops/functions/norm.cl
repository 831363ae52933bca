// layer_norm, and rms_norm as that with a total of zero. docs/proofs.md, "The norms".
//
// Each result is N weight / sqrt(V) + bias, where N = n x - total and V = n squares - total^2 + n^2 eps.
#include "functions/from_sums.cl"
#include "functions/rows.cl"

#define IS_QUICK (HAS_FAST_PATH && x_BITS <= 32 && weight_BITS <= 32)

// The last three sums take no terms. They are room for exact products.
INLINE Terms terms(Cursor cursor, const Parameters *parameters) {
    x_vbits x = x_load(cursor);
    vmask present = present_lanes(cursor);
    return (Terms){total_value(x, CENTRED ? present : NO_LANE), squares_product(x, x, present),
                   first_value(0, NO_LANE), second_value(0, NO_LANE), third_value(0, NO_LANE)};
}

INLINE out_uint finish(OWN State *state, const Parameters *parameters, int *fault) { return 0; }

typedef struct {
    long count, wide_terms;
    Ball root;  // of V, once `wide_terms` is set
} Row;

INLINE Number opposite(Number n) {
    n.negative ^= 1;
    return n;
}

OUTLINE void sum_exactly(Row *found, Cursor row, Axis line, OWN State *state,
                         const Parameters *parameters) {
    Fixed total = total_fixed(&state->total), squares = squares_fixed(&state->squares),
          eps = first_fixed(&state->first);
    Number count = finite_number(found->count, 0, 0);
    start(state);
    for (long first = 0; first < line.extent; first += LONGEST_RUN) {
        add_run(state, along(row, line, first), min(line.extent - first, LONGEST_RUN), parameters);
        carry_digits(total);
        carry_digits(squares);
    }
    to_spread(squares, total, found->count);
    add_product(eps, eps_number(parameters->eps), count);
    add_multiple(squares, eps, count);
    found->root = root_of(ball_of_sum(squares));
    found->wide_terms = 1;
}

// The result less an anchor that it is very near, from the exact (N weight)^2 - (anchor - bias)^2 V.
OUTLINE Ball distance_from(Number anchor, Number weight, Number bias, Ball scaled, Ball root,
                           OWN State *state) {
    Fixed first = first_fixed(&state->first), second = second_fixed(&state->second),
          excess = third_fixed(&state->third);
    clear(second);
    clear(excess);
    add_multiple(second, first, weight);
    carry_digits(second);
    for (long i = *second.low; i < *second.high; i++)
        add_multiple(excess, second, digit_of(second, i));
    clear(second);
    add_multiple(second, squares_fixed(&state->squares), anchor);
    add_multiple(second, squares_fixed(&state->squares), opposite(bias));
    add_multiple(excess, second, opposite(anchor));
    add_multiple(excess, second, bias);
    Ball other = times(minus(ball_of(anchor), ball_of(bias)), root);
    return over(ball_of_sum(excess), times(root, plus(scaled, other)));
}

// As IEEE 754 would have it, where a factor or the bias is a zero or not finite.
INLINE float kind_of(Number n) {
    float size = n.kind == UNDEFINED ? NAN : n.kind == INFINITE ? INFINITY : n.digits != 0;
    return n.negative ? -size : size;
}

OUTLINE out_uint evaluate(const Row *found, OWN State *state, Number x, Number weight, Number bias,
                          int *fault) {
    Fixed numerator = first_fixed(&state->first);
    long flags = *squares_fixed(&state->squares).flags;
    if (flags & SAW_NAN || (flags & SAW_PLUS_INFINITY && (CENTRED || x.kind != FINITE)))
        return round_float(NAN, fault);
    if (flags & SAW_PLUS_INFINITY) return round_float(kind_of(x) * 0 * kind_of(weight), fault);
    if (is_exact_zero(found->root)) return round_float(NAN, fault);
    clear(numerator);
    add_multiple(numerator, total_fixed(&state->total), finite_number(1, 0, 1));
    add_product(numerator, x, finite_number(found->count, 0, 0));
    Ball centred = ball_of_sum(numerator);
    float factor = (CENTRED ? kind_of(midpoint(centred)) : kind_of(x)) * kind_of(weight);
    if (!(fabs(factor) == 1 && bias.kind == FINITE)) {
        if (factor != 0 || !bias.digits) return round_float(factor + kind_of(bias), fault);
        return encode(bias, out_format(), ROUNDING, OVERFLOW, fault);
    }
    Ball scaled = times(centred, ball_of(weight));
    Value value = {ball_of(bias), over(scaled, found->root)};
    int first_fault = FAULT_NONE;
    out_uint result = round_value(value, &first_fault);
    if (first_fault != FAULT_UNDECIDED) {
        *fault = first_fault;
        return result;
    }
    // It is a hair from a tie, or the bias cancels nearly all of it.
    Ball sum = plus(value.base, value.tail);
    Number anchor = finite_number(0, 0, 0);
    if (!has_no_digits(sum) && ball_top(sum) > ball_top(value.tail) - 100) {
        bool inexact;
        int unit = max(ball_top(sum) - out_DIGITS, out_UNIT - 1);
        anchor = finite_number(round_to_unit(midpoint(sum), unit, ROUND_NEAREST, &inexact), unit,
                               sum.negative);
    }
    value =
        (Value){ball_of(anchor), distance_from(anchor, weight, bias, scaled, found->root, state)};
    return round_value(value, fault);
}

OUTLINE out_vbits evaluate_lanes(Row *found, Cursor row, Axis line, long first, out_vbits others,
                                 vmask settled, OWN State *state, const Parameters *parameters,
                                 Faults *faults) {
    Cursor cursor = along(row, line, first);
    x_vbits x = x_load(cursor);
    weight_vbits weight = weight_load(cursor);
    bias_vbits bias = bias_load(cursor);
    UNPACK(out_uint, results, others);
    if (!found->wide_terms) sum_exactly(found, row, line, state, parameters);
    for (int lane = 0; lane < cursor.count; lane++) {
        if (LANE(int, settled, lane)) continue;
        int fault = FAULT_NONE;
        results[lane] = evaluate(found, state, x_number(LANE(x_uint, x, lane)),
                                 weight_number(LANE(weight_uint, weight, lane)),
                                 bias_number(LANE(bias_uint, bias, lane)), &fault);
        note_fault(faults, LANE(long, lane_positions(cursor), lane), fault);
        found->wide_terms++;
    }
    return VLOAD(results);
}

#if IS_QUICK
// x - centre - shift is x less the mean. Times `scale` it errs by `error` of itself, plus `floor`.
typedef struct { real centre, shift, scale, error, floor; } Moments;

INLINE Moments moments_of(Cursor row, Axis line, const Parameters *parameters) {
    Moments m = {0, 0};
    real count = line.extent;
    vreal rough = 0;
    if (CENTRED)
        EACH_VECTOR(rough +=
                    SELECT(long, present_lanes(cursor), x_real_value(x_load(cursor)), (vreal)0))
    m.centre = across_lanes(rough) / count;
    PairSum total = {0, 0}, squares = {0, 0};
    EACH_VECTOR({
        vreal d =
            SELECT(long, present_lanes(cursor), x_real_value(x_load(cursor)) - m.centre, (vreal)0);
        if (CENTRED) add_to(&total, d);
        add_to(&squares, d * d);
    })
    m.shift = total_of(total) / count;
    real mean_square = total_of(squares) / count,
         divisor = mean_square - m.shift * m.shift + as_double(parameters->eps);
    real loss = mean_square / divisor;
    m.scale = 1 / sqrt(divisor);
    m.error = (SUM_ERROR(count) + 3 * 0x1p-53) * (2 * loss + 1);
    m.floor = CENTRED ? (SUM_ERROR(count) + 4 * 0x1p-53) * sqrt(loss) : 0;
    if (!(mean_square <= REAL_MAX)) m.error = m.floor = 0;  // then IEEE 754's results are the true ones
    else if (!(loss >= 0 && loss < 0x1p20 && divisor > 0x1p-900)) m.error = -1;
    return m;
}

INLINE out_vbits quick_result(Cursor cursor, Moments m, vmask *settled) {
    vreal x = x_real_value(x_load(cursor)), weight = weight_real_value(weight_load(cursor));
    vreal z = (CENTRED ? x - m.centre - m.shift + 0 : x) * m.scale;
    vreal y = fma(z, weight, bias_real_value(bias_load(cursor)));
    vreal reach =
        fma(fabs(weight), fma(fabs(z), (vreal)m.error, (vreal)m.floor), fabs(y) * 0x1p-51);
    *settled = m.error < 0
                   ? NO_LANE
                   : bias_fits_real(bias_load(cursor)) & MASK((reach <= REAL_MAX) | (z != z));
    return round_between(y - reach, -(-y - reach), settled);
}
#define QUICK_RESULT quick_result(cursor, m, &settled)
#else
#define QUICK_RESULT 0
#endif

INLINE long fill_row(Cursor row, Axis line, OWN State *state, const Parameters *parameters,
                     Faults *faults) {
    Row found = {line.extent, 0};
#if IS_QUICK
    Moments m = moments_of(row, line, parameters);
#endif
    EACH_VECTOR({
        vmask settled = NO_LANE;
        out_vbits result = QUICK_RESULT;
        if (RARELY(!ALL(settled)))
            result = evaluate_lanes(&found, row, line, first, result, settled, state, parameters,
                                    faults);
        out_store(cursor, result);
    })
    return found.wide_terms;
}
