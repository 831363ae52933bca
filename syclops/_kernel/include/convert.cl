// Checked conversion to the dtype of `out`, under ROUNDING and OVERFLOW.
//
// The vector functions settle the ordinary lanes and clear the others in `settled`. The operation
// then sends its exact values through number_to_out.
#ifndef CONVERT_CL
#define CONVERT_CL
#include "_skeletons/operation.cl"

#ifdef out_BITS
// `encode` refuses a value only under these rules. A kernel without them cannot fault.
#define MAY_REFUSE (OVERFLOW == OVERFLOW_RAISE || ROUNDING == ROUND_EXACT || \
                    (OVERFLOW == OVERFLOW_INFINITY && !out_HAS_INFINITY))

INLINE out_uint number_to_out(Number n, Cursor cursor, int lane, Faults *faults) {
    int fault = FAULT_NONE;
    out_uint bits = encode(n, out_format(), ROUNDING, OVERFLOW, &fault);
    if (MAY_REFUSE) note_fault(faults, cursor.at.position + lane * cursor.step.position, fault);
    return bits;
}

#if out_BITS > REAL_BITS && out_IS_FLOAT
INLINE out_vbits real_to_out(vreal value, vmask *settled) {
    *settled = NO_LANE;
    return 0;
}
#elif out_BITS == 32 && REAL_BITS == 64 && ROUNDING == ROUND_NEAREST && \
    OVERFLOW == OVERFLOW_INFINITY
INLINE out_vbits real_to_out(vreal value, vmask *settled) {
    vfloat narrow = CONVERT(float, value);
    return narrow != narrow ? SPLAT(uint, quiet_nan_bits(out_format())) : AS(uint, narrow);
}
#elif out_IS_FLOAT
INLINE out_vbits real_to_out(vreal value, vmask *settled) {
    Format f = out_format();
    VECTOR(real_uint) steps = nearest_steps(value, out_format());
#if out_BITS < REAL_BITS
    vmask fits = MASK(steps <= (real_uint)largest_float_bits(f));
    if (ROUNDING != ROUND_NEAREST) {
        // Where the nearest value lies on the wrong side, its neighbour is the right one.
        vreal nearest = out_real_value(CONVERT(out_uint, steps));
        vreal size = fabs(value);
        VECTOR(real_sint) away_from_zero = 0;
        if (ROUNDING == ROUND_CEIL) away_from_zero = value > 0;
        if (ROUNDING == ROUND_FLOOR) away_from_zero = value < 0;
        VECTOR(real_sint) too_large = ~away_from_zero & (nearest > size);
        VECTOR(real_sint) too_small = away_from_zero & (nearest < size);
        // A true lane is -1, so this steps down where it is too large, and up where too small.
        steps += AS(real_uint, too_large - too_small);
        fits &= ROUNDING == ROUND_EXACT ? MASK(nearest == size)
                                        : MASK(steps <= (real_uint)largest_float_bits(f));
    }
    if (ROUNDING == ROUND_NEAREST && OVERFLOW == OVERFLOW_INFINITY && out_HAS_INFINITY)
        steps = min(steps, SPLAT(real_uint, infinity_bits(f)));
    else
        *settled &= fits | MASK(value != value);
#endif
    VECTOR(real_uint) sign = (AS(real_uint, value) >> (REAL_BITS - 1)) << (f.bits - 1);
    out_vbits bits = CONVERT(out_uint, steps | sign);
    return SELECT(out_sint, MASK(value != value), SPLAT(out_uint, quiet_nan_bits(f)), bits);
}
#else
INLINE out_vbits real_to_out(vreal value, vmask *settled) {
    vreal whole;
    if (ROUNDING == ROUND_NEAREST) whole = rint(value);
    else if (ROUNDING == ROUND_FLOOR) whole = floor(value);
    else if (ROUNDING == ROUND_CEIL) whole = ceil(value);
    else whole = trunc(value);
    // The dtype holds start <= whole < end. A NaN is neither below, above nor inside.
    real end = power_of_two(out_DIGITS);
    real start = out_IS_SIGNED ? -end : 0;
    vmask below = MASK(whole < start), above = MASK(whole >= end);
    vmask inside = MASK(whole >= start) & MASK(whole < end);
    vmask converted = ROUNDING == ROUND_EXACT ? inside & MASK(whole == value) : inside;
    out_vbits bits = AS(out_uint, CONVERT(out_int, SELECT(real_sint, inside, whole, (vreal)0)));
#if OVERFLOW == OVERFLOW_SATURATE
    out_vbits highest = SPLAT(out_uint, low_bits(out_DIGITS));
    if (out_IS_SIGNED) bits = SELECT(out_sint, below, ~highest, bits);
    bits = SELECT(out_sint, above, highest, bits);
    converted |= ~inside;
#endif
    *settled &= converted;
    return bits;
}
#endif

#ifdef source_BITS
#if out_IS_FLOAT
#define SOURCE_ALWAYS_SETTLES (out_BITS == REAL_BITS && source_DIGITS <= REAL_DIGITS)
#else
#define OUT_HOLDS_SOURCE (source_DIGITS <= out_DIGITS && (out_IS_SIGNED || !source_IS_SIGNED))
#define SOURCE_ALWAYS_SETTLES (!source_IS_FLOAT && (OVERFLOW != OVERFLOW_RAISE || OUT_HOLDS_SOURCE))
#endif

// From the dtype named `source`.
INLINE out_vbits source_to_out(source_vbits bits, vmask *settled) {
#if source_IS_FLOAT || out_IS_FLOAT
    *settled &= source_fits_real(bits);
    return real_to_out(source_real_value(bits), settled);
#else
    VECTOR(source_int) value = AS(source_int, bits);
    source_int highest = low_bits(min(source_DIGITS, out_DIGITS));
    source_int lowest = source_IS_SIGNED && out_IS_SIGNED ? ~highest : 0;
    VECTOR(source_int) clamped =
        min(max(value, SPLAT(source_int, lowest)), SPLAT(source_int, highest));
    if (OVERFLOW == OVERFLOW_RAISE) *settled &= MASK(clamped == value);
    return CONVERT(out_uint, OVERFLOW == OVERFLOW_SATURATE ? clamped : value);
#endif
}
#endif
#endif
#endif
