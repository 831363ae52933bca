// An accumulator: the exact sum of integers, or of their products.
//
// A lane holds its sum modulo 2^64, and the sum of its terms' upper halves. The lower halves of a
// span's 2^26 terms add up to less than 2^58, so the two tell the sum. Products of more than
// 64 bits also count in multiples of 2^64 and 2^96, `beyond`.
#include "_accumulators/sum_terms.cl"

#define TERM_BITS (THE(a_BITS) + (THE(FACTORS) == 2 ? SECOND(BITS) : 0))

// By long multiplication, in digits of 32 bits.
INLINE void THE(add_wide)(THE(Lanes) *lanes, THE(Term) term) {
    vulong a = SELECT(long, term.included, CONVERT(ulong, THE(a_magnitude)(term.a)), (vulong)0);
    vulong b = CONVERT(ulong, SECOND(magnitude)(term.b)), digit = UINT_MAX;
    vulong first = (a & digit) * (b & digit), left = (a >> 32) * (b & digit),
           right = (a & digit) * (b >> 32);
    vulong last = (a >> 32) * (b >> 32);
    vlong sign = (THE(a_IS_SIGNED) ? CONVERT(long, AS(THE(a_sint), term.a)) >> 63 : (vlong)0) ^
                 (SECOND(IS_SIGNED) ? CONVERT(long, AS(SECOND(sint), term.b)) >> 63 : (vlong)0);
#define SIGNED(digits) ((AS(long, digits) ^ sign) - sign)
    vlong upper = SIGNED((first >> 32) + (left & digit) + (right & digit));
    lanes->wrapped += AS(ulong, SIGNED(first & digit)) + (AS(ulong, upper) << 32);
    lanes->upper += upper;
    lanes->beyond[0] += SIGNED((left >> 32) + (right >> 32) + (last & digit));
    lanes->beyond[1] += SIGNED(last >> 32);
#undef SIGNED
}

INLINE vmask THE(add)(THE(Lanes) *lanes, THE(Term) term) {
    vulong value = CONVERT(ulong, AS(THE(a_int), term.a));
    if (THE(FACTORS) == 2) value *= CONVERT(ulong, AS(SECOND(int), term.b));
    if (TERM_BITS > 64) {
        vulong sizes =
            CONVERT(ulong, THE(a_magnitude)(term.a)) | CONVERT(ulong, SECOND(magnitude)(term.b));
        if (ANY(MASK(sizes > (ulong)INT_MAX))) {
            THE(add_wide)(lanes, term);
            return NO_LANE;
        }
    }
    value = SELECT(long, term.included, value, (vulong)0);
    lanes->wrapped += value;
    // A short term counts as a lower half, though it may be negative.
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

INLINE vmask THE(is_short)(const THE(Lanes) *lanes) {
    return TERM_BITS > 64 ? MASK((lanes->beyond[0] | lanes->beyond[1]) == 0) : EVERY_LANE;
}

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

// UNIT is -64, so digit 2 is the units' digit.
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
    *settled &= THE(is_short)(lanes) & MASK(abs(lanes->upper) < 1UL << 30);
    return AS(long, lanes->wrapped);
}

INLINE Estimate THE(estimate)(const THE(Lanes) *lanes) {
    vlong lower = THE(lower)(lanes), upper = lanes->upper + (lower >> 32);
    lower &= 0xffffffffL;
    vmask fits =
        THE(is_short)(lanes) & MASK((abs(upper) >> REAL_DIGITS | abs(lower) >> REAL_DIGITS) == 0);
    return estimate_of(CONVERT(real, upper) * 0x1p32f, CONVERT(real, lower),
                       SELECT(real_sint, fits, (vreal)0, (vreal)INFINITY));
}

INLINE vint THE(specials)(const THE(Lanes) *lanes) { return 0; }

#undef SECOND
#undef TERM_BITS
