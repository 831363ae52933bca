// A place in all operands at once.
#ifndef CURSOR_CL
#define CURSOR_CL
#include "kernel.cl"

// Offsets has each operand's offset in bytes, and
//     position      the element's number in C order: in its line in a reduction, else in the array
//     slot          the number of the result that the element belongs to
//     row, column   a tile's corner on the row axis and the lane axis
INLINE Offsets advance(Offsets at, Offsets step, long times) {
#define ADVANCE(name) at.name += step.name * times;
    FOR_OPERANDS(ADVANCE) ADVANCE(position) ADVANCE(slot) ADVANCE(row) ADVANCE(column)
    return at;
}

// Field by field, here and below: SPIR-V zeroes a struct as bytes, and it then stays in bytes.
INLINE Offsets origin(void) {
    Offsets at;
#define ZERO(name) at.name = 0;
    FOR_OPERANDS(ZERO) ZERO(position) ZERO(slot) ZERO(row) ZERO(column)
    return at;
}

// Up to LANES elements of every operand: `count` of them, from `at`, `step` apart. Those of a TURNED
// operand are in its private tile.
#define POINTER_FIELD(name) global uchar *name; const private uchar *name##_tile;
typedef struct {
    FOR_OPERANDS(POINTER_FIELD)
    Offsets at, step;
    int count;
    int skip;            // how many of the first lanes were visited before
    int stream;          // whether stores should bypass the cache
    int way_step;        // from one of the table's WAYS to the next
    global long *table;  // this work-item's copy of the operation's table
} Cursor;

#define TAKE_POINTER(name) cursor.name = BUFFER(uchar, name);
#define DECLARE_CURSOR \
    Cursor cursor;     \
    FOR_OPERANDS(TAKE_POINTER) cursor.skip = cursor.stream = 0

// A loop is written twice, since with gapless operands constant steps remove every test. An operand
// that USUALLY_REPEATS along a row, as a mask does, keeps its own step and its tests.
#define AND_IS_DENSE(name) && (name##_USUALLY_REPEATS || cursor.step.name == name##_BITS / 8)
#define MAKE_DENSE(name) if (!name##_USUALLY_REPEATS) cursor.step.name = name##_BITS / 8;
#endif
