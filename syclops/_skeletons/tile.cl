// A rectangle of a matrix product's result.
#ifndef TILE_CL
#define TILE_CL
#include "_skeletons/operation.cl"

// The address space of a Room, which is a work-item's working memory. On a CPU a Room is too large
// for the stack. On a GPU it is small enough for the registers.
#if CPU_SHAPE
#define ROOM global
#else
#define ROOM private
#endif

// At most SIDE rows and columns. `depth` is the axis that is summed over.
typedef struct {
    Cursor corner;
    Axis row, column, depth;
} Tile;

// accumulate.cl defines these after the operation, whose terms they need.
OUTLINE void start(OWN State *);
OUTLINE void add_run(OWN State *, Cursor, long length, const Parameters *);
OUTLINE out_uint finish_at(OWN State *, const Parameters *, long position, Faults *);
// The most terms that an exact sum is given before its digits are carried again.
#define LONGEST_RUN (1L << 26)

// Up to LANES elements along an axis, from its index `first`.
INLINE Cursor along(Cursor cursor, Axis axis, long first) {
    cursor.at = advance(cursor.at, axis.stride, first);
    cursor.step = axis.stride;
    cursor.count = min(axis.extent - first, (long)LANES);
    return cursor;
}
#endif
