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

// This and DECLARE_CURSOR set their fields one by one. SPIR-V would zero a whole struct as an array
// of bytes, and the compiler would then go on treating it as bytes.
INLINE Offsets origin(void) {
    Offsets at;
#define ZERO(name) at.name = 0;
    FOR_OPERANDS(ZERO) ZERO(position) ZERO(slot) ZERO(row) ZERO(column)
    return at;
}

// Up to LANES elements of every operand: `count` of them, from `at`, `step` apart. A TURNED operand
// is one whose tiles are transposed before the walk, and its elements are in that private copy.
#define POINTER_FIELD(name) global uchar *name; const private uchar *name##_tile;
typedef struct {
    FOR_OPERANDS(POINTER_FIELD)
    Offsets at, step;
    int count;
    int skip;            // how many of the first lanes were visited before
    int stream;          // whether stores should bypass the cache
    int way_step;        // from one of the table's WAYS to the next
    global long *table;  // this work-item's copy of the operation's table
    // A GPU holds copies of a Cursor in private memory, so these two are only there if needed.
#if HAS_LOOKUP
    global const uchar *lookup;  // what a map's operation looks its results up in
#endif
#ifdef PASSES
    private uchar *kept;  // see rows.cl
#endif
} Cursor;

#define TAKE_POINTER(name) cursor.name = BUFFER(uchar, name);
#define DECLARE_CURSOR \
    Cursor cursor;     \
    FOR_OPERANDS(TAKE_POINTER) cursor.skip = cursor.stream = 0

// The loop of a light operation takes several vectors in a turn.
#define VECTORS_IN_A_TURN (CPU_SHAPE && IS_LIGHT && (JOINS_LINES || !ACROSS) ? 4 : 1)

// A hot loop is written twice: once for dense operands, whose steps are those that the kernel was
// compiled for, and once for any. That STEP is mostly one element. `true FOR_OPERANDS(AND_IS_DENSE)`
// tells whether all are dense. MAKE_DENSE then sets each step to the value that it already has, but
// as a constant, so that the compiler can drop the tests in every load and store. An operand that
// USUALLY_REPEATS along a row, as a mask does, keeps its own step and its tests.
#define DENSE_STEP(name) (name##_STEP * name##_BITS / 8)
#define KEEPS_ITS_STEP(name) (name##_USUALLY_REPEATS && name##_STEP == 1)
#define AND_IS_DENSE(name) && (KEEPS_ITS_STEP(name) || cursor.step.name == DENSE_STEP(name))
#define MAKE_DENSE(name) if (!KEEPS_ITS_STEP(name)) cursor.step.name = DENSE_STEP(name);
#endif
