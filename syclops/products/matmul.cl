// x @ y + bias. Each element comes from the first of three sums that settles its rounding: the two
// of panels.cl, and the exact one.
#include "_skeletons/tile.cl"
#include "accumulators.h"
#include "sums/results.cl"

// What an exact product costs, and a product with its rounding error, counted in plain products.
#define EXACT_COST 48
#define WITH_ERRORS_COST 5
// Each element of the result is charged for so many products more than it has.
#define OVERHEAD_TERMS 16

INLINE Terms terms(Cursor cursor, const Parameters *parameters) {
    Terms all = {total_product(x_load(cursor), y_load(cursor), present_lanes(cursor))};
    return all;
}

INLINE out_uint finish(OWN State *state, const Parameters *parameters, int *fault) {
    Fixed sum = total_fixed(&state->total);
    Number n;
    if (!is_special_or_zero(sum, parameters->terms, &n)) n = leading_word(leading_bits(sum));
    return encode(n, out_format(), ROUNDING, OVERFLOW, fault);
}

// Stores the exact sums of the chosen lanes, and `others` in the rest.
OUTLINE void store_exactly(const Tile *tile, Cursor cursor, vmask lanes, out_vbits others,
                           OWN State *state, const Parameters *parameters, Faults *faults) {
    UNPACK(out_uint, results, others);
    for (int lane = 0; lane < cursor.count; lane++) {
        if (!LANE(int, lanes, lane)) continue;
        Cursor element = along(cursor, tile->column, lane);
        start(state);
        for (long first = 0; first < tile->depth.extent; first += LONGEST_RUN) {
            add_run(state, along(element, tile->depth, first),
                    min(tile->depth.extent - first, LONGEST_RUN), parameters);
            carry_digits(total_fixed(&state->total));
        }
#ifdef bias_BITS
        add_number(total_fixed(&state->total),
                   bias_number(LANE(bias_uint, bias_load(cursor), lane)));
#endif
        results[lane] = finish_at(state, parameters, element.at.position, faults);
    }
    out_store(cursor, VLOAD(results));
}

INLINE Cursor result_cursor(const Tile *tile, int row, int column) {
    return along(along(tile->corner, tile->row, row), tile->column, column);
}

#include "products/panels.cl"

#if REAL_BITS == 64
// If both dtypes have fewer digits than a double, no product or sum overflows. An infinity or a NaN
// in a plain sum is then the true result.
#define IS_NARROW (x_DIGITS < 53 && y_DIGITS < 53)

// Rounds one vector of the tile's sums. docs/proofs.md, "Matrix products", derives the bounds. Its
// K is `count` here, its N is `norms`, its N / ab is at most `spans`, and its R + 3 is `roundings`.
INLINE out_vbits round_sum(const Tile *tile, ROOM Room *room, int row, int column, bool with_errors,
                           vmask *settled) {
    ROOM const Panel *panel = room->columns + column / LANES;
    real count = tile->depth.extent;
    real roundings = min(count, (real)DEPTH) + count / DEPTH + 4;
    vreal norms = OF_ROW(room, norm, row) * panel->norm;
    vreal spans = OF_ROW(room, span, row) * panel->span;
    vreal plain = room->plain[column / LANES][row];
    vreal high = plain, low = 0;
    vreal slack = spans < 0x1p52 ? (vreal)0 : norms * (roundings * 0x1.01p-53);
    if (with_errors) {
        vreal offset = OFFSET(OF_ROW(room, norm, row), panel->norm);
        high = room->high[column / LANES][row] - offset;
        low = room->low[column / LANES][row];
        slack = spans * count < 0x1p102 ? (vreal)0 : offset * (roundings * count * 0x1p-105);
        Estimate sum = estimate_of(high, low, slack);
        // Only the plain sum knows the sign of a zero.
        high = (sum.high == 0) & (plain == 0) ? plain : sum.high;
        low = sum.low;
    }
    if (!x_IS_FLOAT && !y_IS_FLOAT) high += 0;  // this turns -0, which integers lack, into +0
    // With wide operands an infinity may be an overflow, so only a NaN among them is trusted.
    vlong is_special =
        IS_NARROW ? ~(fabs(plain) <= REAL_MAX) : isnan(OF_ROW(room, norm, row) + panel->norm);
    high = is_special ? plain : high;
    *settled = EVERY_LANE;
#ifdef bias_BITS
    bias_vbits bits = bias_load(result_cursor(tile, row, column));
    vreal bias = bias_real_value(bits);
    vreal sum = high + bias;
    vreal error = rounding_error(high, bias, sum);
    if (IS_NARROW) is_special |= ~(fabs(bias) <= REAL_MAX);
    slack +=
        SELECT(long, IS_EXACT_SUM(low, error, low + error), (vreal)0, fabs(low + error) * 0x1p-52);
    Estimate biased = estimate_of(sum, low + error, slack);
    high = is_special ? sum : biased.high;
    low = biased.low;
    *settled = bias_fits_real(bits);
#endif
    Estimate e = {high, low, slack};
    return interval_to_out(e, MASK(is_special), settled);
}

// Returns how many elements needed the exact sum. With plain sums it gives up, and returns -1, once
// that is over one in EXACT_COST of the elements in the earlier rows. It adds SIDE / 8 to the
// number of those rows, so that on a CPU a few hard elements at the start do not decide it.
INLINE long store_tile(const Tile *tile, ROOM Room *room, bool with_errors, OWN State *state,
                       const Parameters *parameters, Faults *faults) {
    long unsettled = 0;
    for (int row = 0; row < tile->row.extent; row++)
        for (int column = 0; column < tile->column.extent; column += LANES) {
            vmask settled;
            out_vbits result = round_sum(tile, room, row, column, with_errors, &settled);
            Cursor cursor = result_cursor(tile, row, column);
            out_store(cursor, result);
            vmask rest = present_lanes(cursor) & ~settled;
            if (!RARELY(ANY(rest))) continue;
            unsettled += lane_count(rest);
            if (!with_errors && unsettled * EXACT_COST > (row + SIDE / 8) * tile->column.extent)
                return -1;
            store_exactly(tile, cursor, rest, result, state, parameters, faults);
        }
    return unsettled;
}

INLINE long fill_tile(Tile tile, ROOM Room *room, OWN State *state, const Parameters *parameters,
                      Faults *faults) {
    // This tile's faults are kept apart, so that a second attempt does not count them twice.
    Faults tile_faults = NO_FAULTS;
    long size = tile.row.extent * tile.column.extent;
    long cost = size;
    sum_products(&tile, room, false);
    long exact_sums = store_tile(&tile, room, false, state, parameters, &tile_faults);
    if (exact_sums < 0) {
        sum_products(&tile, room, true);
        tile_faults = (Faults)NO_FAULTS;
        exact_sums = store_tile(&tile, room, true, state, parameters, &tile_faults);
        cost += WITH_ERRORS_COST * size;
    }
    faults->first = min(faults->first, tile_faults.first);
    faults->count += tile_faults.count;
    return (cost + exact_sums * EXACT_COST) * (tile.depth.extent + OVERHEAD_TERMS);
}
#else
typedef char Room;

INLINE long fill_tile(Tile tile, ROOM Room *room, OWN State *state, const Parameters *parameters,
                      Faults *faults) {
    for (int row = 0; row < tile.row.extent; row++)
        for (int column = 0; column < tile.column.extent; column += LANES)
            store_exactly(&tile, result_cursor(&tile, row, column), EVERY_LANE, 0, state,
                          parameters, faults);
    return tile.row.extent * tile.column.extent * EXACT_COST * (tile.depth.extent + OVERHEAD_TERMS);
}
#endif
