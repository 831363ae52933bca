// What float_sum.cl and integer_sum.cl share: the exact sum of x, |x|, x * x or x * y.
#include "included.cl"
#include "sum_result.cl"

#define TERM_VALUE 0
#define TERM_MAGNITUDE 1
#define TERM_SQUARE 2
#define TERM_PRODUCT 3
#define IS_PRODUCT (TERM >= TERM_SQUARE)

// The second factor of a product.
#if TERM == TERM_PRODUCT
#define OTHER(trait) y_##trait
#else
#define OTHER(trait) x_##trait
#endif

typedef long Parameters;

typedef struct {
    long count;
    Accumulator sum;
} State;

INLINE void start(State *state) {
    state->count = 0;
    clear(&state->sum);
}

INLINE void merge(State *state, global const State *other) {
    state->count += other->count;
    merge_accumulator(&state->sum, &other->sum);
}

INLINE out_uint finish(State *state, const Parameters *parameters, int *fault) {
    return encode(sum_result(&state->sum, state->count), out_format(), ROUNDING, OVERFLOW, fault);
}

// The terms that vector arithmetic cannot form exactly.
OUTLINE void add_hard_lanes(State *state, x_vbits x, OTHER(vbits) y, vmask hard) {
    for (int lane = 0; lane < LANES; lane++) {
        if (!LANE(int, hard, lane)) continue;
        Number a = x_number(LANE(x_uint, x, lane));
        if (TERM == TERM_MAGNITUDE) a.negative = 0;
        if (IS_PRODUCT) add_product(&state->sum, a, OTHER(number)(LANE(OTHER(uint), y, lane)));
        else add_number(&state->sum, a);
    }
}
