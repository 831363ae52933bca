// An exact sum as one long fixed-point number: the sum of digits[i] * 2^(32 i + unit).
// A digit has 32 bits and lives in 64, so about 2^30 additions need no carrying.
#ifndef FIXED_CL
#define FIXED_CL
#include "_skeletons/operation.cl"

// A view of a State of any size, so that one copy of this code serves them all.
typedef struct {
    OWN long *flags;
    OWN long *low, *high;  // digits outside low <= i < high are zero, unless SAW_SCATTERED_TERMS
    OWN long *digits;
    int unit, size;
} Fixed;

#define FIXED(state, unit, size) \
    ((Fixed){&(state)->flags, &(state)->low, &(state)->high, (state)->digits, unit, size})

#if SCATTERS
#define ADD_TO SHARED_ADD
#define SET_FLAGS(word, value) SHARED_OR(word, (long)(value))
#else
#define ADD_TO(word, value) (*(word) += (value))
#define SET_FLAGS(word, value) (*(word) |= (value))
#endif

// The same sum in a State so many words further on.
INLINE Fixed further(Fixed sum, long words) {
    sum.flags += words;
    sum.low += words;
    sum.high += words;
    sum.digits += words;
    return sum;
}

INLINE void clear(Fixed sum) {
    *sum.high = 0;
    *sum.flags = 0;
    *sum.low = sum.size;
    for (int i = 0; i < sum.size; i++) sum.digits[i] = 0;
}

// Records that the digits from `low` up to `high` have been added to. A scatter keeps no such
// range, and sets a flag that says that any digit may be in use.
INLINE void note_digits(Fixed sum, long low, long high) {
    SET_FLAGS(sum.flags, SAW_NOT_MINUS_ZERO | (SCATTERS ? SAW_SCATTERED_TERMS : 0));
    if (SCATTERS) return;
    *sum.low = min(*sum.low, low);
    *sum.high = max(*sum.high, high);
}

// Adds or subtracts magnitude * 2^exponent, whose 64 bits lie across three digits.
OUTLINE void deposit(Fixed sum, ulong magnitude, int exponent, int negative) {
    if (magnitude == 0) return;
    // The last bit goes to digit i, at bit `shift`. Those are place / 32 and place % 32.
    int place = exponent - sum.unit;
    long i = place >> 5;
    long sign = negative ? -1 : 1;
    int shift = place & 31;
    ulong upper = magnitude >> (32 - shift);
    ADD_TO(sum.digits + i, sign * (uint)(magnitude << shift));
    ADD_TO(sum.digits + i + 1, sign * (uint)upper);
    ADD_TO(sum.digits + i + 2, sign * (long)(upper >> 32));
    note_digits(sum, i, i + 3);
}

INLINE void add_number(Fixed sum, Number n) {
    int infinity = n.negative ? SAW_MINUS_INFINITY : SAW_PLUS_INFINITY;
    if (n.kind != FINITE) {
        SET_FLAGS(sum.flags, n.kind == UNDEFINED ? SAW_NAN : infinity);
    } else if (n.digits) {
        deposit(sum, n.digits, n.exponent, n.negative);
    } else if (!n.negative) {
        SET_FLAGS(sum.flags, SAW_NOT_MINUS_ZERO);
    }
}

INLINE void add_product(Fixed sum, Number a, Number b) {
    int negative = a.negative != b.negative;
    int kind = max(a.kind, b.kind);  // a NaN overrules an infinity, and that a finite factor
    bool has_zero = (a.kind == FINITE && !a.digits) || (b.kind == FINITE && !b.digits);
    if (kind != FINITE) {
        add_number(sum, special_number(has_zero ? UNDEFINED : kind, negative));
        return;
    }
    add_number(sum, finite_number(a.digits * b.digits, a.exponent + b.exponent, negative));
    deposit(sum, mul_hi(a.digits, b.digits), a.exponent + b.exponent + 64, negative);
}

// Adds finite terms, each to the sum so many `words` further on, and sets no flag.
// Data that spans many exponents spends its time here.
INLINE void add_digits(Fixed sum, vreal terms, vlong words) {
    // These are the steps of `decode` and then of `deposit`, in all lanes at once.
    vlong bits = CONVERT(long, AS(real_sint, fabs(terms)));
    vlong scale = max((bits >> (REAL_DIGITS - 1)) - 1, (vlong)0);
    vlong digits = bits - (scale << (REAL_DIGITS - 1));
    digits = SELECT(long, MASK(terms < 0), -digits, digits);
    // Only a term of zero can have its last place below the first digit.
    vlong place = max(scale + (real_format().unit - sum.unit), (vlong)0);
    vlong upper = digits >> (32 - (place & 31));
    UNPACK(long, indices, words + (place >> 5));
    UNPACK(long, firsts, (digits << (place & 31)) & 0xffffffffL);
    UNPACK(long, seconds, upper & 0xffffffffL);
    UNPACK(long, thirds, upper >> 32);
    // Unrolled, it would pick each word out of a register, which is four times slower.
#pragma nounroll
    for (int lane = 0; lane < LANES; lane++) {
        OWN long *digit = sum.digits + indices[lane];
        ADD_TO(digit, firsts[lane]);
        ADD_TO(digit + 1, seconds[lane]);
        ADD_TO(digit + 2, thirds[lane]);
    }
}

// For finite terms, of which some are not zero.
OUTLINE void add_reals(Fixed sum, vreal terms) {
    add_digits(sum, terms, 0);
    note_digits(sum, 0, sum.size);
}

// Leaves every digit in the range of an int, so the highest one that is not zero has the sign.
OUTLINE void carry_digits(Fixed sum) {
    long carry = 0;
    long i = *sum.low;
    for (; i < *sum.high || carry; i++) {
        long total = sum.digits[i] + carry;
        sum.digits[i] = as_int((uint)total);
        carry = (total - sum.digits[i]) >> 32;
    }
    // The range shrinks to leave out the zeros at both ends. A sum of zero gets a `high` of 0.
    while (i > *sum.low && sum.digits[i - 1] == 0) i--;
    *sum.high = i > *sum.low ? i : 0;
    while (*sum.low < i && sum.digits[*sum.low] == 0) ++*sum.low;
}

OUTLINE void merge_fixed(Fixed sum, long flags, long low, long high, global const long *digits) {
    if (flags & SAW_SCATTERED_TERMS) {
        low = 0;
        high = sum.size;
    }
    *sum.flags |= flags & ~SAW_SCATTERED_TERMS;
    *sum.low = min(*sum.low, low);
    *sum.high = max(*sum.high, high);
    for (long i = low; i < high; i++) sum.digits[i] += digits[i];
    carry_digits(sum);
}

// The verbs that every sum has alike.
#define FIXED_VERBS                                                                            \
    INLINE Fixed THE(fixed)(OWN THE(State) *state) { return FIXED(state, THE(UNIT), THE(SIZE)); } \
    INLINE void THE(start)(OWN THE(State) *state) { clear(THE(fixed)(state)); }                \
    INLINE void THE(merge)(OWN THE(State) *state, global const THE(State) *other) {            \
        merge_fixed(THE(fixed)(state), other->flags, other->low, other->high, other->digits);  \
    }
#endif
