// The map skeleton. The operation defines
//     out_vbits apply(Cursor, const Parameters *, Faults *)
#include "operation.h"

typedef struct Work {
    Parameters parameters;
    Faults faults;
    bool write;  // false in a pass that only looks for faults
} Work;

#if VECTORS_IN_A_TURN == 4 && out_BITS == 8 && out_STEP == 1 && !STREAMS
#define HAS_OWN_TURN
#endif
#include "_skeletons/walk.cl"

INLINE void visit(Work *work, Cursor cursor, long column) {
    out_vbits result = apply(cursor, &work->parameters, &work->faults);
    if (work->write) out_store(cursor, result);
}

#ifdef HAS_OWN_TURN
typedef struct __attribute__((packed)) { uint16 bytes; } CacheLine;

// Four vectors of bytes go out in one store. The compiler then joins the work on them too.
INLINE void visit_turn(Work *work, Cursor cursor, long column) {
    global CacheLine *target = (global CacheLine *)out_address(cursor);
    uint4 results[4];
#pragma unroll
    for (int nth = 0; nth < 4; nth++) {
        results[nth] = as_uint4(apply(cursor, &work->parameters, &work->faults));
        cursor.at = advance(cursor.at, cursor.step, LANES);
    }
    if (work->write) target->bytes = (uint16)(results[0], results[1], results[2], results[3]);
}
#endif

#ifdef FOR_TURNED
// Rows of the copy are not a power of two apart, which would put them all in one cache set.
#define PITCH (TURNED_SIDE + 64)

// As `sweep`, but each tile of a TURNED operand is first transposed into a private copy. The walk
// then takes that operand's strides and corner from the copy.
INLINE void sweep_turned(Work *work, Cursor cursor, const Job *job) {
    Layout layout = job->layout;
#define DECLARE_TILE(name)                                        \
    name##_vbits name##_tile[TURNED_SIDE * PITCH / LANES];        \
    cursor.name##_tile = (const private uchar *)name##_tile;      \
    layout.lane.stride.name = name##_BITS / 8;                    \
    layout.row.stride.name = name##_BITS / 8 * PITCH;
    FOR_TURNED(DECLARE_TILE)
    long first = team_number(&layout) * job->tiles_per_team;
    for (long tile = first; tile < min(first + job->tiles_per_team, job->tile_count); tile++) {
        Offsets corner = tile_corner(&layout, tile);
        cursor.at = corner;
        cursor.step = job->layout.lane.stride;
#define TURN(name)                                                                               \
    name##_turn(cursor, name##_tile, PITCH, min(layout.tile_rows, layout.row.extent - corner.row), \
                min(layout.tile_columns, layout.lane.extent - corner.column));                   \
    corner.name = 0;
        FOR_TURNED(TURN)
        walk_tile(work, cursor, &layout, corner);
    }
}
#endif

KERNEL(map) {
    DECLARE_CURSOR;
    cursor.stream = STREAMS;
#if HAS_LOOKUP
    cursor.lookup = BUFFER(uchar, lookup);
#endif
    Work work = {arguments.parameters, NO_FAULTS, !CAN_FAULT || arguments.job.write};
#if HAS_SLOW_LANES
    work.faults.allowance = arguments.job.allowance;
#endif
#ifdef FOR_TURNED
    sweep_turned(&work, cursor, &arguments.job);
#else
    sweep(&work, cursor, &arguments.job.layout, arguments.job.tile_count,
          arguments.job.tiles_per_team, 0);
#endif
    SIGN_RECEIPT(work.faults);
}
