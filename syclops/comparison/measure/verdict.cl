// Whether |x - y| <= atol + rtol * |y|, exactly. Bounds with a safe margin decide nearly every
// lane, error-free arithmetic decides ties, and integer arithmetic decides the rest.
#ifndef VERDICT_CL
#define VERDICT_CL
#include "comparison/measure/pair.cl"

// packed_tolerance.py declares the Tolerance, its Bounds and its Allowances.
INLINE real real_from(long bits) { return PASTE(as_, real)((real_uint)bits); }

INLINE vreal bound_at(const Bound *bound, vreal reference) {
    vreal sum = real_from(bound->added) + real_from(bound->factor) * reference;
    return sum > real_from(bound->floor) ? sum : (vreal)real_from(bound->floor);
}

// The terms of passes_exactly, as bits for sign_of_sum: two of -|a - e|, two of atol, and four of
// rtol * |e|.
enum { DISTANCE_TERMS = 0x03, ATOL_TERMS = 0x0c, RTOL_TERMS = 0xf0 };

// Whole steps are counted from e rounded to a's dtype. A fraction is measured from e itself, in
// steps of the size that this dtype has around e.
INLINE bool is_within_ulp(Number a, Number e, const Tolerance *tolerance) {
    const Allowance *fraction = &tolerance->ulp_fraction;
    if (!fraction->low) return steps_apart(a, e, x_format()) <= tolerance->ulp;
    int step = e.digits ? max(top_exponent(e) + 1 - x_DIGITS, x_UNIT) : x_UNIT;
    Number terms[3];
    distance_terms(terms, a, e, true);
    terms[2] = finite_number(fraction->low, fraction->exponent + step, 0);
    return sign_of_sum(terms, 3, low_bits(3)) >= 0;
}

// The lanes in which x is the infinity that a finite y rounds to, if that is to pass.
INLINE vmask matching_overflows(x_vbits x, y_vbits y, const Tolerance *tolerance) {
    if (!tolerance->least_overflow) return NO_LANE;
    vmask overflows = y_is_finite(y) & MASK(y_magnitude(y) >= (y_uint)tolerance->least_overflow);
    vmask x_negative = MASK(AS(x_sint, x) < (x_sint)0);
    vmask y_negative = y_IS_SIGNED ? MASK(AS(y_sint, y) < (y_sint)0) : NO_LANE;
    return overflows & ~x_is_finite(x) & ~x_is_nan(x) & ~(x_negative ^ y_negative);
}

OUTLINE bool passes_exactly(x_uint x, y_uint y, const Tolerance *tolerance) {
    Number a = x_number(x), e = y_number(y);
    if (a.kind != FINITE || e.kind != FINITE) {
        if (a.kind != e.kind) return false;
        return a.kind == INFINITE ? a.negative == e.negative : tolerance->equal_nan;
    }
    if (x_IS_FLOAT && tolerance->has_ulp && is_within_ulp(a, e, tolerance)) return true;

    Number terms[8];
    distance_terms(terms, a, e, true);
    terms[2] = finite_number(tolerance->atol.low, tolerance->atol.exponent, 0);
    terms[3] = finite_number(tolerance->atol.high, tolerance->atol.exponent + 64, 0);
    int exponent = tolerance->rtol.exponent + e.exponent;
    terms[4] = finite_number(tolerance->rtol.low * e.digits, exponent, 0);
    terms[5] = finite_number(mul_hi(tolerance->rtol.low, e.digits), exponent + 64, 0);
    terms[6] = finite_number(tolerance->rtol.high * e.digits, exponent + 64, 0);
    terms[7] = finite_number(mul_hi(tolerance->rtol.high, e.digits), exponent + 128, 0);
    if (!tolerance->either)
        return sign_of_sum(terms, 8, DISTANCE_TERMS | ATOL_TERMS | RTOL_TERMS) >= 0;
    return sign_of_sum(terms, 4, DISTANCE_TERMS | ATOL_TERMS) >= 0 ||
           sign_of_sum(terms, 8, DISTANCE_TERMS | RTOL_TERMS) >= 0;
}

// Returns those of the undecided lanes that pass.
OUTLINE vmask settle_exactly(x_vbits x, y_vbits y, vmask undecided, const Tolerance *tolerance) {
    UNPACK(int, passes, undecided);
    for (int lane = 0; lane < LANES; lane++)
        if (passes[lane] &&
            !passes_exactly(LANE(x_uint, x, lane), LANE(y_uint, y, lane), tolerance))
            passes[lane] = 0;
    return VLOAD(passes);
}

// The lanes in which size + error <= atol + rtol * reference. Clears `sure` where it cannot tell:
// docs/proofs.md, "Verdicts".
INLINE vmask within(vreal size, vreal error, vreal reference, vreal atol, vreal rtol, vmask *sure) {
    vreal product = rtol * reference;
    vreal product_error = fma(rtol, reference, -product);
    vreal allowed = atol + product;
    vreal sum_error = rounding_error(atol, product, allowed);
    // The tolerance less the distance is large + small, apart from what these three steps drop.
    vreal gap = allowed - size;
    vreal small = sum_error + product_error;
    vreal large = gap - error;
    vreal dropped = fabs(rounding_error(allowed, -size, gap)) +
                    fabs(rounding_error(gap, -error, large)) +
                    fabs(rounding_error(sum_error, product_error, small));
    *sure &= MASK((dropped == 0) | (fabs(large + small) > 4 * dropped));
    *sure &= MASK((product >= SMALLEST_SAFE) | (reference == 0) | (rtol == 0));
    return MASK(large + small >= 0);
}

INLINE float float_from(long bits) { return as_float((uint)bits); }

INLINE vfloat float_bound_at(const Bound *bound, vfloat reference) {
    vfloat sum = float_from(bound->added) + float_from(bound->factor) * reference;
    return sum > float_from(bound->floor) ? sum : (vfloat)float_from(bound->floor);
}

#define ARE_NARROW_FLOATS (x_IS_FLOAT && y_IS_FLOAT && x_BITS <= 32 && y_BITS <= 32)
#define ARE_NARROW_INTEGERS (!x_IS_FLOAT && !y_IS_FLOAT && x_BITS <= 16 && y_BITS <= 16)

// Narrow values need not become doubles if each is well inside or outside the tolerance, or passes
// with nothing rounded. Tells whether `passes` holds the verdicts.
INLINE bool decide_as_floats(x_vbits x, y_vbits y, const Tolerance *tolerance, vmask *passes) {
#if REAL_BITS == 64 && (ARE_NARROW_FLOATS || ARE_NARROW_INTEGERS)
    const Bound *down = &tolerance->rounded_down_to_floats;
    vfloat a = x_widen(x), e = y_widen(y);
    vfloat difference = a - e;
    vfloat size = fabs(difference);
    *passes = (a == e) | (size < float_bound_at(&tolerance->below_in_floats, fabs(e)));
    // Integers that fail are often too many for this branch to be foreseen.
    if (ARE_NARROW_FLOATS && USUALLY(ALL(*passes))) return true;
    vmask fails = size > float_bound_at(&tolerance->above_in_floats, fabs(e));
    bool has_other_rules = ARE_NARROW_FLOATS && (tolerance->has_ulp || tolerance->least_overflow);
    if (!has_other_rules && USUALLY(ALL(*passes | fails))) return true;

    // A lane also passes if it is within the tolerance rounded down, and no subtraction rounded.
    // fma rounds once, so its sign bit is exact, even that of a zero after an underflow.
    vfloat added = float_from(down->added);
    vfloat rest = size - added;
    vmask fits = AS(int, fma((vfloat)float_from(down->factor), fabs(e), -rest)) >= 0;
    fits = (fits & IS_EXACT_SUM(size, -added, rest)) | (size <= float_from(down->floor));
    *passes |= fits & IS_EXACT_SUM(a, -e, difference);
    return ALL(*passes);
#else
    return false;
#endif
}

// Those of some finite lanes that are within a fraction of a step. It may return others that pass.
INLINE vmask within_ulp_fraction(x_vbits x, y_vbits y, vmask some, const Tolerance *tolerance) {
    vreal e = y_real_value(y), size = fabs(x_real_value(x) - e);
    vreal binade = AS(real, (AS(real_uint, fabs(e)) >> (REAL_DIGITS - 1)) << (REAL_DIGITS - 1));
    // This is the step, or else both are at most `tiny`. The margins are those of the other bounds.
    real tiny = power_of_two(2 - REAL_TOP);
    real unit = x_UNIT >= 2 - REAL_TOP ? power_of_two(max(x_UNIT, 2 - REAL_TOP)) : 0;
    vreal step = fmax(binade * power_of_two(1 - x_DIGITS), (vreal)unit);
    real fraction = real_from(tolerance->ulp_fraction_as_real);
    real margin = power_of_two(5 - REAL_DIGITS);
    vreal low = (step - tiny) * (fraction * (1 - margin)) - tiny;
    vreal high = (step + tiny) * (fraction * (1 + margin)) + tiny;
    vmask sure = some & MASK(isfinite(high) & isfinite(size)) & (fraction >= tiny ? -1 : 0);
    vmask passes = (sure & MASK(size < low)) | (some & MASK(size == 0));
    vmask undecided = some & ~passes & ~(sure & MASK(size > high));
    return RARELY(ANY(undecided)) ? passes | settle_exactly(x, y, undecided, tolerance) : passes;
}

// The lanes that equal_nan, an overflow or ulp lets pass.
INLINE vmask passing_otherwise(x_vbits x, y_vbits y, vmask fits, const Tolerance *tolerance) {
    vmask passes = tolerance->equal_nan ? x_is_nan(x) & y_is_nan(y) : NO_LANE;
    if (!x_IS_FLOAT) return passes;
    passes |= matching_overflows(x, y, tolerance);
    if (!tolerance->has_ulp) return passes;
    vmask finite = fits & x_is_finite(x) & y_is_finite(y);
    if (tolerance->ulp_fraction.low) return passes | within_ulp_fraction(x, y, finite, tolerance);
    // The allowance must stay below ENDLESS_STEPS, which in a lane is (steps_uint)-1.
    steps_uint most = min(tolerance->ulp, (ulong)(steps_uint)-2);
    vmask is_near = MASK(lanes_steps_apart(x, y, y_real_value(y)) <= most);
    return passes | (finite & is_near);
}

INLINE vmask passing_lanes(x_vbits x, y_vbits y, const Tolerance *tolerance) {
    vmask passes;
    if (decide_as_floats(x, y, tolerance, &passes)) return passes;
    vreal a = x_real_value(x), e = y_real_value(y);
    vreal size = fabs(a - e);
    vreal reference = fabs(e);
    vmask fits = x_fits_real(x) & y_fits_real(y);
    passes = fits & MASK((a == e) | (size < bound_at(&tolerance->below, reference)));
#if SAME_DTYPE && x_DIGITS > REAL_DIGITS
    passes |= MASK(x == y) & x_is_finite(x);
#endif
    if (USUALLY(ALL(passes))) return passes;

    vmask finite = x_is_finite(x) & y_is_finite(y);
    passes |= passing_otherwise(x, y, fits, tolerance);
    // Of the lanes that have not passed, these are sure to fail.
    vmask fails = fits & (~finite | MASK(size > bound_at(&tolerance->above, reference)));
    vmask undecided = ~passes & ~fails;
    if (!ANY(undecided)) return passes;

    if (tolerance->exact_is_valid) {
        const Bound *exact = &tolerance->exact;
        vreal error = distance_error(a, e);
        vmask sure = undecided & fits;
        vmask inside = within(size, error, reference, real_from(exact->added),
                              real_from(exact->factor), &sure);
        if (tolerance->either)
            inside |= within(size, error, reference, real_from(exact->floor), 0, &sure);
        passes |= sure & inside;
        undecided &= ~sure;
    }
    return RARELY(ANY(undecided)) ? passes | settle_exactly(x, y, undecided, tolerance) : passes;
}

#if defined(atols_BITS) || defined(rtols_BITS)
INLINE Allowance allowance_of(Number n) {
    Allowance allowance = {.high = 0, .low = n.digits, .exponent = n.exponent};
    return allowance;
}

OUTLINE bool passes_its_own(Cursor cursor, int lane, const Tolerance *general) {
    Tolerance own = *general;
#ifdef atols_BITS
    own.atol = allowance_of(atols_number(LANE(atols_uint, atols_load(cursor), lane)));
#endif
#ifdef rtols_BITS
    own.rtol = allowance_of(rtols_number(LANE(rtols_uint, rtols_load(cursor), lane)));
#endif
    return passes_exactly(LANE(x_uint, x_load(cursor), lane), LANE(y_uint, y_load(cursor), lane),
                          &own);
}

// Here the operands atols or rtols give each element a tolerance of its own. The Tolerance has zero
// in place of whichever they give.
INLINE vmask verdicts(Cursor cursor, x_vbits x, y_vbits y, const Tolerance *tolerance) {
    vreal atol = real_from(tolerance->exact.floor), rtol = real_from(tolerance->exact.factor);
    vmask fits = x_fits_real(x) & y_fits_real(y);
    vmask sure = tolerance->exact_is_valid ? fits : NO_LANE;
#ifdef atols_BITS
    atol = atols_real_value(atols_load(cursor));
    sure &= atols_fits_real(atols_load(cursor));
#endif
#ifdef rtols_BITS
    rtol = rtols_real_value(rtols_load(cursor));
    sure &= rtols_fits_real(rtols_load(cursor));
#endif
    vreal a = x_real_value(x), e = y_real_value(y);
    vreal size = fabs(a - e);
    vreal error = distance_error(a, e);
    vmask inside = within(size, error, fabs(e), tolerance->either ? (vreal)0 : atol, rtol, &sure);
    if (tolerance->either) inside |= within(size, error, fabs(e), atol, 0, &sure);
    vmask passes = (sure & inside) | (fits & MASK(a == e));
    if (USUALLY(ALL(passes))) return passes;
    passes |= passing_otherwise(x, y, fits, tolerance);
    UNPACK(int, each, passes);
    for (int lane = 0; lane < LANES; lane++)
        if (!LANE(int, passes | sure, lane))
            each[lane] = passes_its_own(cursor, lane, tolerance) ? -1 : 0;
    return VLOAD(each);
}
#else
INLINE vmask verdicts(Cursor cursor, x_vbits x, y_vbits y, const Tolerance *tolerance) {
    return passing_lanes(x, y, tolerance);
}
#endif
#endif
