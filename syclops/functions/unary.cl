// The unary functions. Each gives its values at -inf, -0, 0 and inf; itself in doubles, within
// 2^-43; and itself as a Value, for a finite x other than zero. docs/proofs.md, "Unary functions".
#include "functions/sine_erf.cl"
#include "functions/value.cl"
#include "functions/quick.cl"

#define ONE ball_of_long(1)
#define IS_ROOT_OR_LOG \
    (FUNCTION == FUNCTION_LOG || FUNCTION == FUNCTION_SQRT || FUNCTION == FUNCTION_RSQRT)

INLINE Ball sigmoid_of(Ball x) { return over(ONE, plus(ONE, exp_of(negated(x)))); }

// x times a gate that rises from 0 to 1, and is within 2^-70 of that from `open` on.
#define GATED_EDGES -0.0f, -0.0f, 0, INFINITY
#define GATED(open, gate)                                      \
    (ball_top(x) < -80      ? beside(times_two_to(x, -1), false) \
     : !is_below(x, (open)) ? beside(x, true)                  \
                            : just(times(x, gate)))

#if FUNCTION == FUNCTION_EXP
#define EDGES 0, 1, 1, INFINITY
#define QUICK quick_exp(x)
#define WIDE just(exp_of(x))

#elif FUNCTION == FUNCTION_LOG
#define EDGES NAN, -INFINITY, -INFINITY, INFINITY
#define QUICK \
    (x > 0) & (x < INFINITY) ? quick_log(x) : x == 0 ? (vreal)-INFINITY : x < 0 ? (vreal)NAN : x
#define WIDE just(log_of(x))

#elif FUNCTION == FUNCTION_SQRT
#define EDGES NAN, -0.0f, 0, INFINITY
#define QUICK sqrt(x)
#define WIDE just(root_of(x))

#elif FUNCTION == FUNCTION_RSQRT
#define EDGES NAN, -INFINITY, INFINITY, 0
#define QUICK rsqrt(x)
#define WIDE just(over(ONE, root_of(x)))

#elif FUNCTION == FUNCTION_SIN
#define EDGES NAN, -0.0f, 0, NAN
#define QUICK quick_sine(x, false)
#define WIDE ball_top(x) < -40 ? beside(x, !x.negative) : just(sine_of(number, false))

#elif FUNCTION == FUNCTION_COS
#define EDGES NAN, 1, 1, NAN
#define QUICK quick_sine(x, true)
#define WIDE just(sine_of(number, true))

#elif FUNCTION == FUNCTION_TANH
#define EDGES -1, -0.0f, 0, 1
#define QUICK quick_tanh(x)
INLINE Ball tanh_of(Ball x) {
    Ball rise = expm1_of(times_two_to(x, 1));
    return over(rise, plus(rise, ball_of_long(2)));
}
#define WIDE ball_top(x) < -40 ? beside(x, !x.negative) : just(tanh_of(x))

#elif FUNCTION == FUNCTION_ERF
#define EDGES -1, -0.0f, 0, 1
#define QUICK erf(at_most(at_least(x, -8), 8))
#define WIDE \
    ball_top(x) >= 3 ? beside(x.negative ? negated(ONE) : ONE, !x.negative) : just(erf_of(x))

#elif FUNCTION == FUNCTION_SIGMOID
#define EDGES 0, 0.5f, 0.5f, 1
#define QUICK quick_share(1, -x)
#define WIDE just(sigmoid_of(x))

#elif FUNCTION == FUNCTION_SILU
#define EDGES GATED_EDGES
#define QUICK quick_share(at_least(x, -350), -x)
#define WIDE GATED(64, sigmoid_of(x))

#elif FUNCTION == FUNCTION_HARDSWISH
#define EDGES GATED_EDGES
#define QUICK at_least(x, -3) * at_least(at_most(x + 3, 6), 0) * (1.0 / 6)
#define WIDE                                                             \
    !is_below(x, 3)                ? just(x)                             \
    : !is_below(negated(x), 3)     ? vanishing(true)                     \
    : ball_top(x) < -80            ? beside(times_two_to(x, -1), false)  \
                                   : just(over_integer(times(x, plus(x, ball_of_long(3))), 6))

#elif FUNCTION == FUNCTION_GELU
#define EDGES GATED_EDGES
#define QUICK quick_gelu(x)
INLINE Ball normal_share(Ball x) {
    Ball t = times(x, ROOT_HALF);
    return times_two_to(is_below(x, -6) ? large_erfc(negated(t)) : plus(ONE, erf_of(t)), -1);
}
#define WIDE is_below(x, -64) ? vanishing(true) : GATED(10, normal_share(x))

#elif FUNCTION == FUNCTION_GELU_TANH
// (1 + tanh u) / 2 is the sigmoid of 2u.
#define EDGES GATED_EDGES
#define QUICK                     \
    quick_share(at_least(x, -16), \
                x * fma(x * x, (vreal)-0x1.2444f2a4d8b4bp-4, (vreal)-0x1.9884533d43651p0))
INLINE Ball twice_u(Ball x) {
    Ball cubic = over_integer(times(times(times(x, x), x), ball_of_long(44715)), 1000000);
    return times_two_to(times(plus(x, cubic), times(ROOT_HALF, ROOT_OF_ONE_OVER_PI)), 2);
}
#define WIDE GATED(10, sigmoid_of(twice_u(x)))
#endif

OUTLINE out_uint evaluate(Number number, int *fault) {
    const float edges[] = {EDGES};
    if (number.kind == UNDEFINED) return round_float(NAN, fault);
    // One lookup: given a choice between two constant NaNs, the compiler for Arc B never ends.
    int is_far = number.kind == INFINITE, edge = number.negative ? 1 - is_far : 2 + is_far;
    if (is_far || number.digits == 0) return round_float(edges[edge], fault);
    if (IS_ROOT_OR_LOG && number.negative) return round_float(NAN, fault);
    Ball x = ball_of(number);
    return round_value(WIDE, fault);
}

OUTLINE out_vbits evaluate_lanes(x_vbits x, out_vbits others, vmask lanes, vlong positions,
                                 Faults *faults) {
    UNPACK(out_uint, results, others);
    for (int lane = 0; lane < LANES; lane++) {
        int fault = FAULT_NONE;
        if (LANE(int, lanes, lane))
            results[lane] = evaluate(x_number(LANE(x_uint, x, lane)), &fault);
        note_fault(faults, LANE(long, positions, lane), fault);
    }
    return VLOAD(results);
}

INLINE out_vbits apply(Cursor cursor, const Parameters *parameters, Faults *faults) {
    x_vbits bits = x_load(cursor);
    out_vbits result = 0;
    vmask settled = NO_LANE;
#if HAS_FAST_PATH
    vreal x = x_real_value(bits);
    settled = x_fits_real(bits);
    if (x_UNIT < -900) settled &= MASK((x == 0) | ~(fabs(x) < 0x1p-900));  // or it may underflow
    result = round_within(QUICK, 0x1p-42, &settled);
    if (!RARELY(!ALL(settled))) return result;
#endif
    return evaluate_lanes(bits, result, present_lanes(cursor) & ~settled, lane_positions(cursor),
                          faults);
}
