// A CPU's fast way through a block of 8-bit integers, such as a picture's, straight into the State.
//
// A block has at most 2^10 pairs, so its sums fit 32 bits. Each loop has few enough running values
// to keep them in registers: docs/proofs.md, "A block of bytes".
#include "comparison/measure/blocks.cl"

#ifdef HAS_BYTES
#define AS_INTS(name, cursor) CONVERT(int, AS(name##_int, name##_load(cursor)))
// The last place of a float from here up to twice as much is 2^ANCHOR_UNIT.
#define ANCHOR 256.0f
#define ANCHOR_UNIT -15
// Every relative difference is a multiple of this power of two.
#define RELATIVE_UNIT -31

// The first pair whose entry in `values` is `wanted`. The caller knows that there is one.
INLINE Witness first_with(Cursor cursor, const vfloat *values, float wanted) {
    int n = 0;
    while (!any(values[n] == wanted)) n++;
    vint lanes = values[n] == wanted ? LANE_NUMBERS : (vint)LANES;
    return witness_in(cursor, n, FOLD_ALL(min, lanes));
}

// Adds nothing, and returns false, if the device's division was too far off to be corrected.
INLINE bool add_relatives(OWN State *state, Cursor cursor, int vectors) {
    vfloat each[BLOCK_VECTORS];  // -1 for a pair whose expected value is zero
    vfloat worst = -1, room = 0, rests = 0;
    vuint leading = 0;
    for (int n = 0; n < vectors; n++) {
        Cursor at = nth_vector(cursor, n);
        vfloat a = x_widen(x_load(at)), e = y_widen(y_load(at));
        vfloat top = e != 0 ? fabs(a - e) : 0, bottom = e != 0 ? fabs(e) : 1;
        vfloat quotient = top / bottom;
        vfloat remainder = fma(-quotient, bottom, top);
        vfloat spare = fma(fabs(remainder), -0x1.01p24f, top);
        room = spare < room ? spare : room;
        // Adding the comparison's -1 to the bits gives the float before.
        vfloat relative = AS(float, AS(int, quotient) + (remainder < 0));
        vfloat anchored = relative + ANCHOR;
        leading += AS(uint, anchored) - as_uint(ANCHOR);
        rests += relative - (anchored - ANCHOR);
        each[n] = e != 0 ? relative : -1;
        worst = each[n] > worst ? each[n] : worst;
    }
    if (RARELY(any(room < 0))) return false;

    Fixed sum = relatives_fixed(&state->relatives);
    long8 halves = convert_long8(leading.lo + leading.hi);
    vint units = CONVERT(int, rests * (float)(1L << -RELATIVE_UNIT));
    long total = (FOLD(PLUS, halves) << (ANCHOR_UNIT - RELATIVE_UNIT)) + FOLD_ALL(PLUS, units);
    deposit_units(sum, total, RELATIVE_UNIT);
    // The bits of floats that are not negative order as their values do, and those of -1 are less.
    float relative = as_float(FOLD_ALL(max, AS(int, worst)));
    ulong key = size_key(real_number(relative));
    if (relative >= 0 && key >= state->worst_relative.key)
        worst_relative_offer(&state->worst_relative, first_with(cursor, each, relative), key);
    return true;
}

INLINE void add_sums(OWN State *state, Cursor cursor, int vectors) {
    vint actual_squares = 0, expected_squares = 0, products = 0, peak = 0;
    for (int n = 0; n < vectors; n++) {
        Cursor at = nth_vector(cursor, n);
        vint a = AS_INTS(x, at), e = AS_INTS(y, at);
        actual_squares += a * a;
        expected_squares += e * e;
        products += a * e;
        peak = max(peak, AS(int, abs(e)));
    }
#define DEPOSIT(name) deposit_units(name##_fixed(&state->name), FOLD_ALL(PLUS, name), 0);
    DEPOSIT(actual_squares) DEPOSIT(expected_squares) DEPOSIT(products)
    state->peak.key = min(state->peak.key, (ulong)(y_uint)~FOLD_ALL(max, peak));
}

// Each lane of `packed` has four counts of a byte each, for the table's bins from `first` on.
INLINE int count_packed(global long *table, vuint packed, int first) {
    vuint even = packed & 0x00ff00ff, odd = (packed >> 8) & 0x00ff00ff;
    uint totals[2] = {FOLD_ALL(PLUS, even), FOLD_ALL(PLUS, odd)};
    int all = 0;
    for (int byte = 0; byte < 4; byte++) {
        int count = (totals[byte % 2] >> (byte / 2 * 16)) & 0xffff;
        table[first + byte] += count;
        all += count;
    }
    return all;
}

INLINE void add_distances(OWN State *state, Cursor cursor, int vectors) {
    vfloat each[BLOCK_VECTORS];
    vint distances = 0, worst = 0;
    vuint below_16 = 0, from_16 = 0;
    for (int n = 0; n < vectors; n++) {
        Cursor at = nth_vector(cursor, n);
        vint size = AS(int, abs(AS_INTS(x, at) - AS_INTS(y, at)));
        distances += size;
        worst = max(worst, size);
        each[n] = CONVERT(float, size);
        vuint power = (AS(uint, each[n]) >> FLOAT_FRACTION_BITS) - FLOAT_BIAS;
        vuint one = min(AS(uint, size), (vuint)1) << (power % 4 * 8);
        below_16 += size < 16 ? one : 0;
        from_16 += size < 16 ? 0 : one;
    }
    DEPOSIT(distances)
    // Bin 0 counts the equal pairs, and bin 1 those that differ by one.
    int unequal = count_packed(cursor.table, below_16, 1) + count_packed(cursor.table, from_16, 5);
    cursor.table[0] += vectors * LANES - unequal;

    Witness known = state->worst.element;
    int size = FOLD_ALL(max, worst);
    if (size >= abs((x_int)known.x - (y_int)known.y))
        worst_offer(&state->worst, first_with(cursor, each, size), 0);
}

INLINE void add_verdicts(OWN State *state, Cursor cursor, int vectors, const Tolerance *tolerance) {
    vint mismatches = 0, zero_mismatches = 0, zeros = 0, off_zero = 0;
    bool may_be_first = first_may_take(&state->first, cursor.at.position);
    for (int n = 0; n < vectors; n++) {
        Cursor at = nth_vector(cursor, n);
        x_vbits x = x_load(at);
        y_vbits y = y_load(at);
        vmask failed = ~verdicts(at, x, y, tolerance), is_zero = y_widen(y) == 0;
        mismatches -= failed;
        zero_mismatches -= failed & is_zero;
        zeros -= is_zero;
        off_zero -= is_zero & (x_widen(x) != 0);
        if (RARELY(may_be_first && ANY(failed)))
            first_spill(&state->first, elements(at, failed, x, y), failed);
    }
    state->included.value += vectors * LANES;
    state->references.value += vectors * LANES - FOLD_ALL(PLUS, zeros);
    state->mismatches.value += FOLD_ALL(PLUS, mismatches);
    state->zero_mismatches.value += FOLD_ALL(PLUS, zero_mismatches);
    state->off_zero.value += FOLD_ALL(PLUS, off_zero);
}

OUTLINE ulong add_block(OWN State *state, Cursor cursor, int vectors,
                        const Parameters *parameters) {
    Tolerance tolerance = *parameters;
    FOR_OPERANDS(MAKE_DENSE)
    cursor.count = LANES;
    cursor.skip = 0;
    if (!add_relatives(state, cursor, vectors)) return low_bits(vectors);
    add_sums(state, cursor, vectors);
    add_distances(state, cursor, vectors);
    add_verdicts(state, cursor, vectors, &tolerance);
    return 0;
}
#endif
