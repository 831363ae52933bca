// Where operands lie. The host merges axes and cuts them into tiles (layout.py), so an operation
// sees only a Cursor, and never a shape or a stride.
#include "number.cl"

#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable

#define OFFSET_FIELD(name) long name;
#define POINTER_FIELD(name) global uchar *name;
#define POINTER_PARAMETER(name) global uchar *name,

// Memory that is not walked: a kernel gets its base, and the Job holds its offset in bytes.
#define BUFFER(type, name) ((global type *)(name + job.name##_offset))

// A place in all operands at once, or a step between places.
typedef struct {
    FOR_OPERANDS(OFFSET_FIELD)  // in bytes
    long position;              // the element's number in C order, if the operation asked for it
    long slot;                  // the number of the result that the element belongs to
    long row, column;           // a tile's corner on the row axis and the lane axis
} Offsets;

typedef struct {
    long extent;
    Offsets stride;
} Axis;

typedef struct {
    Offsets origin;
    long tile_rows, tile_columns;
    long team_rows, team_columns;  // the work-items that share a tile; powers of two
    Axis row, lane;
    Axis tiles[AXES];              // the digits of a tile's number, fastest first
} Layout;

// Up to LANES elements of every operand: `count` of them, from `at`, `step` apart.
typedef struct {
    FOR_OPERANDS(POINTER_FIELD)
    Offsets at, step;
    int count;
    int stream;           // whether stores should bypass the cache
    global uchar *table;  // this work-item's copy of the operation's table, if it has one
} Cursor;

// Field by field: SPIR-V zeroes a struct as bytes, and the compiler then keeps it in bytes.
#define TAKE_POINTER(name) cursor.name = name;
#define DECLARE_CURSOR(streaming) \
    Cursor cursor;                \
    FOR_OPERANDS(TAKE_POINTER) cursor.stream = streaming

INLINE Offsets advance(Offsets at, Offsets step, long times) {
#define ADVANCE(name) at.name += step.name * times;
    FOR_OPERANDS(ADVANCE) ADVANCE(position) ADVANCE(slot) ADVANCE(row) ADVANCE(column)
    return at;
}

INLINE Offsets tile_corner(const Layout *layout, long tile) {
    Offsets corner = layout->origin;
#pragma unroll
    for (int axis = 0; axis < AXES; axis++) {
        long extent = layout->tiles[axis].extent;
        long rest = tile < extent ? 0 : tile / extent;
        corner = advance(corner, layout->tiles[axis].stride, tile - rest * extent);
        tile = rest;
    }
    return corner;
}

INLINE int team_size(const Layout *layout) { return layout->team_rows * layout->team_columns; }

INLINE long team_number(const Layout *layout) {
    return get_global_id(0) >> (31 - clz(team_size(layout)));
}

INLINE int team_member(const Layout *layout) {
    return CPU_SHAPE ? 0 : get_local_id(0) & (team_size(layout) - 1);
}

// Lanes past `count` repeat the last element, so loads need no guard but counts and sums do.
INLINE vmask present_lanes(Cursor cursor) { return LANE_NUMBERS < cursor.count; }

// Lanes past `count` are meaningless.
INLINE vlong lane_positions(Cursor cursor) {
    return cursor.at.position + CONVERT(long, LANE_NUMBERS) * cursor.step.position;
}

// Adds one to a table of counts. On a CPU each work-item has its own.
INLINE void count_in(global uchar *table, long bin) {
    if (CPU_SHAPE) ((global long *)table)[bin]++;
    else atom_inc((global long *)table + bin);
}

// A work-item's failed values. `first` orders them by position and carries the kind.
typedef struct {
    long first, count;
} Faults;
#define NO_FAULTS {LONG_MAX, 0}

INLINE void note_fault(Faults *faults, long position, int kind) {
    if (kind == NO_FAULT) return;
    faults->first = min(faults->first, position * 8 + kind);
    faults->count++;
}

// What a launch leaves for the host. Drivers hide a failed kernel, so each work-group signs it.
typedef struct {
    long signatures, inexact;
    Faults faults;
} Receipt;

// The start of every Job. The compiler cannot know that `one` is 1.
typedef struct { long receipt_offset, one; } Header;

// Whether this kernel, as the driver built it, keeps subnormals and rounds each step to nearest.
#define IS_IEEE(type, bits, one)                                    \
    (PASTE(as_, bits)(PASTE(as_, type)((bits)(one)) * 3) == 3 &&    \
     ((type)(one) + (type)(one) * 0x1p-60f) - (type)(one) == 0 &&   \
     ((type)(one) - (type)(one) * 0x1p-60f) - (type)(one) == 0)

// The last step of every work-item.
INLINE void sign_receipt(global uchar *base, Header header, Faults faults) {
    global Receipt *receipt = (global Receipt *)(base + header.receipt_offset);
    if (faults.count) {
        atom_min(&receipt->faults.first, faults.first);
        atom_add(&receipt->faults.count, faults.count);
    }
    if (get_global_id(0) == 0 &&
        !(IS_IEEE(float, uint, header.one) && IS_IEEE(real, real_uint, header.one)))
        receipt->inexact = 1;
#if !CPU_SHAPE
    barrier(CLK_GLOBAL_MEM_FENCE);
#endif
    if (get_local_id(0) == 0) atom_inc(&receipt->signatures);
}
