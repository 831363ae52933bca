// An accumulator: the exact sum of integers, or of their products.
//
// A lane holds its sum modulo 2^64 in `wrapped`, and the sum of its terms' upper 32 bits in
// `upper`. A span has at most 2^26 terms, so their lower 32 bits add up to less than 2^58. That sum
// cannot wrap, and can be worked out from the other two. For products of more than 64 bits,
// `beyond` also counts the multiples of 2^64 and of 2^96.
#include "_accumulators/sum_terms.cl"

#define TERM_BITS (THE(a_BITS) + (THE(FACTORS) == 2 ? SECOND(BITS) : 0))

// By long multiplication, in digits of 32 bits.
INLINE void THE(add_wide)(THE(Lanes) *lanes, THE(Term) term) {
    vulong a = SELECT(long, term.included, CONVERT(ulong, THE(a_magnitude)(term.a)), (vulong)0);
    vulong b = CONVERT(ulong, SECOND(magnitude)(term.b));
    vulong low_half = UINT_MAX;
    vulong low_low = (a & low_half) * (b & low_half);
    vulong high_low = (a >> 32) * (b & low_half);
    vulong low_high = (a & low_half) * (b >> 32);
    vulong high_high = (a >> 32) * (b >> 32);
    // Each sign is -1 for a negative number, and otherwise 0. So SIGNED negates only for a negative
    // product, by inverting the bits and adding one.
    vlong a_sign = THE(a_IS_SIGNED) ? CONVERT(long, AS(THE(a_sint), term.a)) >> 63 : (vlong)0;
    vlong b_sign = SECOND(IS_SIGNED) ? CONVERT(long, AS(SECOND(sint), term.b)) >> 63 : (vlong)0;
    vlong sign = a_sign ^ b_sign;
#define SIGNED(digits) ((AS(long, digits) ^ sign) - sign)
    vlong upper = SIGNED((low_low >> 32) + (high_low & low_half) + (low_high & low_half));
    lanes->wrapped += AS(ulong, SIGNED(low_low & low_half)) + (AS(ulong, upper) << 32);
    lanes->upper += upper;
    lanes->beyond[0] += SIGNED((high_low >> 32) + (low_high >> 32) + (high_high & low_half));
    lanes->beyond[1] += SIGNED(high_high >> 32);
#undef SIGNED
}

INLINE vmask THE(add)(THE(Lanes) *lanes, THE(Term) term) {
    vulong value = CONVERT(ulong, AS(THE(a_int), term.a));
    if (THE(FACTORS) == 2) value *= CONVERT(ulong, AS(SECOND(int), term.b));
    if (TERM_BITS > 64) {
        // While every factor is below 2^31, the products fit a long all the same.
        vulong sizes =
            CONVERT(ulong, THE(a_magnitude)(term.a)) | CONVERT(ulong, SECOND(magnitude)(term.b));
        if (ANY(MASK(sizes > (ulong)INT_MAX))) {
            THE(add_wide)(lanes, term);
            return NO_LANE;
        }
    }
    value = SELECT(long, term.included, value, (vulong)0);
    lanes->wrapped += value;
    // A term of at most 32 bits adds nothing to `upper`. All of it counts as lower bits, even if it
    // is negative.
    if (TERM_BITS > 32)
        lanes->upper +=
            THE(a_IS_SIGNED) || SECOND(IS_SIGNED) ? AS(long, value) >> 32 : AS(long, value >> 32);
    return NO_LANE;
}

INLINE void THE(add_lane)(Fixed sum, THE(Term) term, int lane) {
    Number a = THE(a_number)(LANE(THE(a_uint), term.a, lane));
    if (THE(FACTORS) == 2) add_product(sum, a, SECOND(number)(LANE(SECOND(uint), term.b, lane)));
    else add_number(sum, a);
    SET_FLAGS(sum.flags, SAW_NOT_MINUS_ZERO);
}

INLINE void THE(spill)(OWN THE(State) *state, THE(Term) term, vmask refused) {}

INLINE vmask THE(has_nothing_beyond)(const THE(Lanes) *lanes) {
    return TERM_BITS > 64 ? MASK((lanes->beyond[0] | lanes->beyond[1]) == 0) : EVERY_LANE;
}

// The sum of the terms' lower 32 bits.
INLINE vlong THE(lower)(const THE(Lanes) *lanes) {
    return AS(long, lanes->wrapped - (AS(ulong, lanes->upper) << 32));
}

INLINE void THE(drain)(OWN THE(State) *state, const THE(Lanes) *lanes, int lane) {
    long upper = LANE(long, lanes->upper, lane), lower = LANE(long, THE(lower)(lanes), lane);
    state->flags |= SAW_NOT_MINUS_ZERO;
    deposit(THE(fixed)(state), abs(upper), 32, upper < 0);
    deposit(THE(fixed)(state), abs(lower), 0, lower < 0);
    for (int i = 0; TERM_BITS > 64 && i < 2; i++) {
        long beyond = LANE(long, lanes->beyond[i], lane);
        deposit(THE(fixed)(state), abs(beyond), 64 + 32 * i, beyond < 0);
    }
}

INLINE vmask THE(join)(THE(Lanes) *lanes, const THE(Lanes) *other) {
    lanes->wrapped += other->wrapped;
    lanes->upper += other->upper;
    for (int i = 0; i < 2; i++) lanes->beyond[i] += other->beyond[i];
    return NO_LANE;
}

// UNIT is -64, so digit 2 counts ones and digit 3 counts 2^32s. The sum fits if it has no others.
INLINE bool THE(resume)(THE(Lanes) *lanes, OWN THE(State) *state) {
    carry_digits(THE(fixed)(state));
    lanes->beyond[0] = lanes->beyond[1] = 0;
    lanes->upper = state->digits[3];
    lanes->wrapped = ((ulong)state->digits[3] << 32) + (ulong)state->digits[2];
    return state->high <= 4;
}

#if SCATTERS
INLINE void THE(scatter)(global THE(State) *table, vlong words, THE(Term) term, vmask among,
                         int pass) {
    for (int lane = 0; !pass && lane < LANES; lane++)
        if (LANE(int, among & term.included, lane))
            THE(add_lane)(further(THE(fixed)(table), LANE(long, words, lane)), term, lane);
}
#endif

// Each lane's sum. Clears the lanes in which a long may not hold it.
INLINE vlong THE(as_long)(const THE(Lanes) *lanes, vmask *settled) {
    *settled &= THE(has_nothing_beyond)(lanes) & MASK(abs(lanes->upper) < (1UL << 30));
    return AS(long, lanes->wrapped);
}

INLINE Estimate THE(estimate)(const THE(Lanes) *lanes) {
    vlong lower = THE(lower)(lanes);
    vlong upper = lanes->upper + (lower >> 32);
    lower &= 0xffffffffL;
    // The estimate is exact if a real holds each of the two parts, and otherwise it says nothing.
    vmask fits = THE(has_nothing_beyond)(lanes) &
                 MASK(((abs(upper) >> REAL_DIGITS) | (abs(lower) >> REAL_DIGITS)) == 0);
    return estimate_of(CONVERT(real, upper) * 0x1p32f, CONVERT(real, lower),
                       SELECT(real_sint, fits, (vreal)0, (vreal)INFINITY));
}

INLINE vint THE(specials)(const THE(Lanes) *lanes) { return 0; }

#undef SECOND
#undef TERM_BITS
