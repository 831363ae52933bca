// A CPU's fast way through a block of pairs of at most 32 bits, straight into the State.
//
// It takes the vectors whose values are zero or within a window below the block's largest. Their
// sums cannot round, so none is checked: docs/proofs.md, "A block of figures".
#include "comparison/measure/blocks.cl"

#if defined(HAS_BLOCKS) && !defined(HAS_BYTES)
// With all the block's values below 2^top, the window reaches down to 2^(top - WINDOW).
#define WINDOW 20
// Doubles go in halves of a vector, so that the sums fit AVX2's registers.
#define HALVES (2 * BLOCK_VECTORS)
#define HALVES_BITS 7  // HALVES is 2 to this power
// A pair in the window has a relative difference of zero, or between 2^-33 and this power of two.
#define RELATIVE_TOP (WINDOW + 1)
// A relative difference has 24 bits, so it is then a multiple of this power of two.
#define RELATIVE_UNIT -57

typedef struct {
    int count;  // of the vectors taken
    uchar numbers[BLOCK_VECTORS];  // where each of those stands among all the block's vectors
    double8 a[HALVES], e[HALVES], sizes[HALVES], relatives[HALVES];
} Block;

// The start for a sum: a double whose last place is 2^unit, halfway between two powers of two.
// While the sum stays between those, its bits less the anchor's are its total in those units.
INLINE double8 anchor(int unit) { return 1.5 * power_of_two(unit + DOUBLE_FRACTION_BITS); }

INLINE void deposit_anchored(Fixed sum, double8 anchored, int unit) {
    long8 units = as_long8(anchored) - as_long8(anchor(unit));
    deposit_units(sum, FOLD(PLUS, units), unit);
}

// The sum of up to HALVES terms, in two parts: what fits the last place of `high`, and the rest.
typedef struct {
    double8 high, low;
    int high_unit, low_unit;
} SplitSum;

// For terms that are multiples of 2^unit, and at most 2^top.
INLINE SplitSum split_sum(int unit, int top) {
    // The sum is then at most 2^50 of these units, and an anchor allows anything under 2^51.
    int high_unit = top + HALVES_BITS - 50;
    SplitSum sum = {anchor(high_unit), anchor(unit), high_unit, unit};
    return sum;
}

// Adds a * b. The second fma gives exactly the part of it that `high` did not take.
INLINE void add_split(SplitSum *sum, double8 a, double8 b) {
    double8 high = fma(a, b, sum->high);
    sum->low += fma(a, b, sum->high - high);
    sum->high = high;
}

INLINE void deposit_split(Fixed fixed, SplitSum sum) {
    deposit_anchored(fixed, sum.high, sum.high_unit);
    deposit_anchored(fixed, sum.low, sum.low_unit);
}

#if x_IS_FLOAT
#define x_SIZE(bits) fabs(x_widen(bits))
#else
#define x_SIZE(bits) CONVERT(float, x_magnitude(bits))
#endif
#if y_IS_FLOAT
#define y_SIZE(bits) fabs(y_widen(bits))
#else
#define y_SIZE(bits) CONVERT(float, y_magnitude(bits))
#endif

// An exponent above those of all the finite values.
INLINE int block_top(Cursor cursor, int vectors) {
    // The bits of floats that are not negative order as their values do.
    vint largest = 0;
    for (int n = 0; n < vectors; n++) {
        Cursor at = nth_vector(cursor, n);
        vint size = max(AS(int, x_SIZE(x_load(at))), AS(int, y_SIZE(y_load(at))));
        vmask counts = (size < FLOAT_INFINITY_BITS) & included_lanes(at);
        largest = max(largest, counts ? size : (vint)0);
    }
    int biased_exponent = FOLD_ALL(max, largest) >> FLOAT_FRACTION_BITS;
    return biased_exponent - FLOAT_BIAS + 1;
}

// Chooses the vectors to take, and adds their verdicts and counts. Returns those that are left.
INLINE ulong take_vectors(Block *block, OWN State *state, Cursor cursor, int vectors, int top,
                          const Tolerance *tolerance) {
    // The bits of the smallest float in the window, which takes no subnormals.
    uint least = max(top - WINDOW + FLOAT_BIAS, 1) << FLOAT_FRACTION_BITS;
    vint mismatches = 0, zero_mismatches = 0, references = 0, off_zero = 0;
    vsteps steps = 0;
    y_vbits peak = 0;
    ulong left = 0;
    int count = 0;
    for (int n = 0; n < vectors; n++) {
        Cursor at = nth_vector(cursor, n);
        x_vbits x = x_load(at);
        y_vbits y = y_load(at);
        vuint x_size = AS(uint, x_SIZE(x)), y_size = AS(uint, y_SIZE(y));
        // Subtracting one wraps a zero round to the largest uint, so that zeros pass the test too.
        vmask large_or_zero = min(x_size - 1, y_size - 1) >= least - 1;
        vmask finite = max(x_size, y_size) < FLOAT_INFINITY_BITS;
        if (RARELY(!ALL(large_or_zero & finite & included_lanes(at)))) {
            // A vector that the mask leaves out altogether need not be visited again.
            left |= (ulong)ANY(included_lanes(at)) << n;
            continue;
        }
        vreal a = x_real_value(x), e = y_real_value(y);
        block->a[2 * count] = a.lo;
        block->a[2 * count + 1] = a.hi;
        block->e[2 * count] = e.lo;
        block->e[2 * count + 1] = e.hi;
        block->numbers[count++] = n;
        steps = max(steps, lanes_steps_apart(x, y, e));
        peak = max(peak, y_magnitude(y));
        references -= y_size != 0;
        off_zero -= (y_size == 0) & (x_size != 0);
        vmask failed = ~verdicts(at, x, y, tolerance);
        if (RARELY(ANY(failed))) {
            mismatches -= failed;
            zero_mismatches -= failed & (y_size == 0);
            if (first_may_take(&state->first, at.at.position))
                first_spill(&state->first, elements(at, failed, x, y), failed);
        }
    }
    block->count = count;
    state->included.value += count * LANES;
    // These vectors hold counts and not masks, so lane_count gives the negative of their sums.
    state->mismatches.value -= lane_count(mismatches);
    state->zero_mismatches.value -= lane_count(zero_mismatches);
    state->references.value -= lane_count(references);
    state->off_zero.value -= lane_count(off_zero);
    state->steps.key =
        min(state->steps.key, (ulong)(steps_uint)~FOLD_ALL(max, steps));
    state->peak.key = min(state->peak.key, (ulong)(y_uint)~FOLD_ALL(max, peak));
    return left;
}

// Every value in the window is a multiple of 2 to this power.
INLINE int window_unit(int top) { return top - WINDOW - FLOAT_FRACTION_BITS; }

INLINE void add_products(const Block *block, OWN State *state, int top) {
    SplitSum empty = split_sum(2 * window_unit(top), 2 * top);
    SplitSum actual_squares = empty, expected_squares = empty, products = empty;
    for (int i = 0; i < 2 * block->count; i++) {
        add_split(&actual_squares, block->a[i], block->a[i]);
        add_split(&expected_squares, block->e[i], block->e[i]);
        add_split(&products, block->a[i], block->e[i]);
    }
    deposit_split(actual_squares_fixed(&state->actual_squares), actual_squares);
    deposit_split(expected_squares_fixed(&state->expected_squares), expected_squares);
    deposit_split(products_fixed(&state->products), products);
}

// As `cut`, for half a vector.
INLINE double8 cut_half(double8 v) { return as_double8((as_ulong8(v) >> CUT_BITS) << CUT_BITS); }
INLINE double8 larger(double8 a, double8 b) { return a > b ? a : b; }

// The first pair whose entry in `values` is `wanted`. The caller knows that there is one.
INLINE Witness first_with(const Block *block, Cursor cursor, const double8 *values, double wanted) {
    int i = 0;
    while (!any(values[i] == wanted)) i++;
    long8 lanes = values[i] == wanted ? (long8)(0, 1, 2, 3, 4, 5, 6, 7) : (long8)8;
    return witness_in(cursor, block->numbers[i / 2], i % 2 * 8 + FOLD(min, lanes));
}

INLINE void add_differences(Block *block, OWN State *state, Cursor cursor, int top) {
    int unit = window_unit(top);
    double8 distances = anchor(unit);
    double8 worst = 0;
    double8 worst_relative = -1;  // a pair whose expected value is zero has none, and gets -1 too
    SplitSum relatives = split_sum(RELATIVE_UNIT, RELATIVE_TOP);
    for (int i = 0; i < 2 * block->count; i++) {
        double8 e = block->e[i];
        double8 size = fabs(block->a[i] - e);
        double8 quotient = cut_half(size) / cut_half(fabs(e));
        double8 relative = e != 0 ? cut_half(quotient) : -1;
        block->sizes[i] = size;
        block->relatives[i] = relative;
        distances += size;
        add_split(&relatives, larger(relative, 0), 1);
        worst = larger(size, worst);
        worst_relative = larger(relative, worst_relative);
    }
    deposit_anchored(distances_fixed(&state->distances), distances, unit);
    deposit_split(relatives_fixed(&state->relatives), relatives);

    // The distance of the worst pair so far may be rounded here. But rounding keeps the order, so a
    // size that is below the rounded distance is below the exact one too.
    Witness known = state->worst.element;
    double size = FOLD(max, worst), relative = FOLD(max, worst_relative);
    if (size >= fabs(x_real_value((x_uint)known.x).s0 - y_real_value((y_uint)known.y).s0))
        worst_offer(&state->worst, first_with(block, cursor, block->sizes, size), 0);
    ulong key = size_key(real_number(relative));
    if (relative >= 0 && key >= state->worst_relative.key)
        worst_relative_offer(&state->worst_relative,
                             first_with(block, cursor, block->relatives, relative), key);
}

INLINE void count_sizes(const Block *block, Cursor cursor) {
    // These are the bins of figures.cl. A size's biased exponent, less this, is 1 for the smallest
    // power of two that there can be. For a size of zero it is negative, and is raised to bin 0.
    const long below = DOUBLE_BIAS + min(x_UNIT, y_UNIT) - 1;
    long8 ways = (long8)(0, 1, 2, 3, 4, 5, 6, 7) % WAYS * (long)cursor.way_step;
    // The bins go through memory, since picking each out of a register is slower.
    union { long8 halves[HALVES]; long each[8 * HALVES]; } bins;
    for (int i = 0; i < 2 * block->count; i++) {
        long8 biased_exponents = as_long8(as_ulong8(block->sizes[i]) >> DOUBLE_FRACTION_BITS);
        bins.halves[i] = max(biased_exponents - below, (long8)0) + ways;
    }
#pragma unroll 8
    for (int i = 0; i < LANES * block->count; i++) count_in(cursor.table, bins.each[i]);
}

OUTLINE ulong add_block(OWN State *state, Cursor cursor, int vectors,
                        const Parameters *parameters) {
    Tolerance tolerance = *parameters;
    FOR_OPERANDS(MAKE_DENSE)
    cursor.count = LANES;
    cursor.skip = 0;
    Block block;
    int top = block_top(cursor, vectors);
    // Beside a large float, the last digits of an integer would lie below the sums' unit.
    if (max(x_DIGITS, y_DIGITS) > 24 && window_unit(top) > 0) return low_bits(vectors);
    ulong left = take_vectors(&block, state, cursor, vectors, top, &tolerance);
    if (block.count == 0) return left;
    add_products(&block, state, top);
    add_differences(&block, state, cursor, top);
    count_sizes(&block, cursor);
    return left;
}
#endif
