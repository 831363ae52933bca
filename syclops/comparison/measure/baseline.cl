// How far x, a baseline, lies from y: the sums that give its squared error, and its worst element.
#include "accumulators.h"

INLINE Terms terms(Cursor cursor, const Parameters *parameters) {
    Terms all;
    x_vbits x = x_load(cursor);
    y_vbits y = y_load(cursor);
    vmask finite = included_lanes(cursor) & x_is_finite(x) & y_is_finite(y);
    all.actual_squares = actual_squares_product(x, x, finite);
    all.expected_squares = expected_squares_product(y, y, finite);
    all.products = products_product(x, y, finite);
    Sizes s = measure(x, y, finite);
    all.hard = finite & ~s.ordinary;
    all.worst = worst_term(elements(cursor, s.ordinary, x, y), s.size, s.error);
    return all;
}

#define HAS_HARD_LANES
OUTLINE void add_hard(OWN State *state, Cursor cursor, vmask hard, const Parameters *parameters) {
    Elements some = elements(cursor, hard, x_load(cursor), y_load(cursor));
    for (int lane = 0; lane < LANES; lane++)
        if (LANE(int, hard, lane)) worst_offer(&state->worst, witness_at(some, lane), 0);
}
