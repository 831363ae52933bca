// What a CPU's two ways through a block of pairs share: figures_block.cl and bytes_block.cl.
#ifndef BLOCKS_CL
#define BLOCKS_CL
#include "accumulators.h"
#include "comparison/measure/verdict.cl"

#if CPU_SHAPE && REAL_BITS == 64 && x_BITS <= 32 && y_BITS <= 32
#define HAS_BLOCKS
#if SAME_DTYPE && x_BITS == 8 && !x_IS_FLOAT && !defined(where_BITS)
#define HAS_BYTES
#endif

// FOLD combines the eight lanes of half a vector into one value, and FOLD_ALL those of a whole one.
#define FOLD_FOUR(join, v) join(join((v).s0, (v).s1), join((v).s2, (v).s3))
#define FOLD(join, v) FOLD_FOUR(join, join((v).lo, (v).hi))
#define FOLD_ALL(join, v) FOLD(join, join((v).lo, (v).hi))
#define PLUS(a, b) ((a) + (b))

INLINE Cursor nth_vector(Cursor cursor, int number) {
    cursor.at = advance(cursor.at, cursor.step, number * LANES);
    return cursor;
}

INLINE Witness witness_in(Cursor cursor, int vector, int lane) {
    Cursor at = nth_vector(cursor, vector);
    return witness_at(elements(at, EVERY_LANE, x_load(at), y_load(at)), lane);
}

// Adds a total of units of 2^unit.
INLINE void deposit_units(Fixed sum, long total, int unit) {
    int zeros = trailing_zeros(total);  // the State may have no digit as low as `unit`
    if (total) deposit(sum, abs(total) >> zeros, unit + zeros, total < 0);
}
#endif
#endif
