// What the functions of whole rows share. A tile's `depth` runs along its rows.
//
// Each defines fill_row, which returns how many elements took the wide evaluator.
#ifndef ROWS_CL
#define ROWS_CL
#include "_skeletons/tile.cl"
#include "accumulators.h"
#include "functions/value.cl"

#define WIDE_COST (1 << 15)
typedef char Room;

INLINE long fill_row(Cursor row, Axis line, OWN State *state, const Parameters *parameters,
                     Faults *faults);

// The loop is written twice, as in walk.cl. OpenCL C has no variadic macros, so the body may have a
// comma only within round brackets.
#define EACH_VECTOR(body)                                                \
    {                                                                    \
        long first = 0;                                                  \
        Cursor cursor = along(row, line, 0);                             \
        if (CPU_SHAPE FOR_OPERANDS(AND_IS_DENSE)) {                      \
            FOR_OPERANDS(MAKE_DENSE)                                     \
            cursor.count = LANES;                                        \
            for (; first + LANES <= line.extent; first += LANES) {       \
                body;                                                    \
                cursor.at = advance(cursor.at, cursor.step, LANES);      \
            }                                                            \
        }                                                                \
        for (; first < line.extent; first += LANES) {                    \
            cursor = along(row, line, first);                            \
            body;                                                        \
        }                                                                \
    }

#if HAS_FAST_PATH
// A sum with its rounding errors. The total is within SUM_ERROR of the sum of its terms' sizes.
typedef struct { vreal high, low; } PairSum;
#define SUM_ERROR(count) (6 * 0x1p-53 + (real)(count) * (real)(count) * 0x1p-106)

INLINE void add_to(PairSum *pair_sum, vreal terms) {
    vreal sum = pair_sum->high + terms;
    pair_sum->low += rounding_error(pair_sum->high, terms, sum);
    pair_sum->high = sum;
}

INLINE real across_lanes(vreal v) {
#if LANES == 16
    double4 four = (v.lo.lo + v.lo.hi) + (v.hi.lo + v.hi.hi);
#else
    double4 four = v;
#endif
    return (four.s0 + four.s1) + (four.s2 + four.s3);
}

INLINE real total_of(PairSum pair_sum) {
    return across_lanes(fabs(pair_sum.high) <= REAL_MAX ? pair_sum.high + pair_sum.low : pair_sum.high);
}
#endif

INLINE long fill_tile(Tile tile, ROOM Room *room, OWN State *state, const Parameters *parameters,
                      Faults *faults) {
    long wide = 0;
    for (int row = 0; row < tile.row.extent; row++)
        wide += fill_row(along(tile.corner, tile.row, row), tile.depth, state, parameters, faults);
    return (tile.depth.extent + LANES) * tile.row.extent * 32 + wide * WIDE_COST;
}
#endif
