// All that an operation is given. It never sees a shape, a stride or the launch.
//
// From its declaration in Python (declared.h): Parameters, State, its defines and its enums.
// For each dtype that it names, such as x or out (dtype.cl):
//     x_BITS, x_DIGITS, x_UNIT, x_TOP, x_IS_FLOAT, x_IS_SIGNED, x_HAS_INFINITY
//     x_int, x_uint, x_sint, x_vbits, x_format(), x_number(bits)
//     x_magnitude, x_ordered, x_is_finite, x_is_nan
//     x_fits_real, x_real_value, x_widen
// For each operand (operand.cl): x_load(cursor) and x_store(cursor, bits).
// For each accumulator, such as total (accumulators.h): total_Term, total_Lanes, total_State, and
// the fields of that name in Terms, Lanes and State.
// The vector types and macros of vectors.cl, the exact Numbers of number.cl, and the functions
// below.
//
// What an operation defines in turn stands at the top of map.cl, accumulate.cl or rows.cl.
#ifndef OPERATION_CL
#define OPERATION_CL
#include "_skeletons/cursor.cl"
#include "operands.h"
#include "types.h"

#define NOWHERE LONG_MAX  // the position of no element
#define BLOCK_VECTORS 64  // the most that add_block is given

// The address space of a work-item's own States. They are private only on a CPU, because a GPU's
// driver would hold that much memory for every hardware thread, and until the process ends.
#if CPU_SHAPE && !SCATTERS
#define OWN private
#else
#define OWN global
#endif

// These change a word that other work-items may be changing too. On a CPU each work-item has its
// own copy of such words, so it needs no atomics.
#if CPU_SHAPE
#define SHARED_ADD(word, value) (*(word) += (value))
#define SHARED_OR(word, value) (*(word) |= (value))
#define SHARED_MIN(word, value) if ((value) < *(word)) *(word) = (value)
#else
#define SHARED_ADD(word, value) if (value) atom_add(word, value)
#define SHARED_OR(word, value) if (value) atom_or(word, value)
#define SHARED_MIN(word, value) atom_min(word, value)
#endif

// The lanes that hold an element which has not been visited before. A load fills the others with
// elements of the array too, so they are safe to compute with, but counts and sums must skip them.
INLINE vmask present_lanes(Cursor cursor) {
    return (LANE_NUMBERS < cursor.count) & (LANE_NUMBERS >= cursor.skip);
}

// The lanes that hold an element which the user's `where` lets in, and of a row that is `wanted`,
// as far as there are such operands.
INLINE vmask included_lanes(Cursor cursor) {
    vmask included = present_lanes(cursor);
#ifdef where_BITS
    included &= MASK(where_load(cursor) != SPLAT(where_uint, 0));
#endif
#ifdef wanted_BITS
    included &= MASK(wanted_load(cursor) != SPLAT(wanted_uint, 0));
#endif
    return included;
}

// The position of each lane's element. It means nothing in a lane that is not present.
INLINE vlong lane_positions(Cursor cursor) {
    return cursor.at.position + CONVERT(long, LANE_NUMBERS) * cursor.step.position;
}

#if HAS_TABLE
// Adds one to a bin of the operation's table.
INLINE void count_in(global long *table, long bin) { SHARED_ADD(table + bin, 1L); }

INLINE void count_lanes(Cursor cursor, vint bins, vmask counted) {
    // Neighbouring lanes count in different rows of the table, its WAYS, so that they do not wait
    // for each other.
    vint places = bins + (LANE_NUMBERS % WAYS) * cursor.way_step;
    // A CPU counts the other lanes too, each in a spare bin before the first, to save a branch.
    vint spare_bins = -1 - LANE_NUMBERS;
    UNPACK(int, each, counted ? places : spare_bins);
#pragma unroll
    for (int lane = 0; lane < LANES; lane++)
        if (CPU_SHAPE || each[lane] >= 0) count_in(cursor.table, each[lane]);
}
#endif
#endif
