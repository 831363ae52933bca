// Gives each result that rows.cl has marked its value, one at a time.
//
// A reduction has left the State of each such row, and the operand `sums` is its first word. The
// operation is that reduction's, and also defines
//     Row
//     void prepare(Row *, OWN State *, const Parameters *)
//     out_uint evaluate(const Row *, OWN State *, Cursor, int lane, int *fault)
// They get a copy of the row's State, and may change it.
#define NEVER_FINISHES
#include "_skeletons/accumulate.cl"

typedef struct Work {
    Row row;
    global const State *prepared;  // the State that `row` was made from
    OWN State *state;
    Parameters parameters;
    Faults faults;
} Work;

#include "_skeletons/walk.cl"

OUTLINE void amend_lanes(Work *work, Cursor cursor, vmask marked) {
    UNPACK(out_uint, results, out_load(cursor));
    for (int lane = 0; lane < cursor.count; lane++) {
        if (!LANE(int, marked, lane)) continue;
        global const State *sums =
            (global const State *)(sums_address(cursor) + lane * cursor.step.sums);
        if (sums != work->prepared) {
            start(work->state);
            merge(work->state, sums);
            prepare(&work->row, work->state, &work->parameters);
            work->prepared = sums;
        }
        int fault = FAULT_NONE;
        results[lane] = evaluate(&work->row, work->state, cursor, lane, &fault);
        note_fault(&work->faults, cursor.at.position + lane * cursor.step.position, fault);
    }
    out_store(cursor, VLOAD(results));
}

INLINE void visit(Work *work, Cursor cursor, long column) {
    vmask marked = MASK(out_load(cursor) == SPLAT(out_uint, -1));
    if (ANY(marked)) amend_lanes(work, cursor, marked);
}

KERNEL(amend) {
    DECLARE_CURSOR;
    DECLARE_STATES(state, 1);
    Work work;
    work.prepared = 0;
    work.state = state;
    work.parameters = arguments.parameters;
    work.faults = (Faults)NO_FAULTS;
    sweep(&work, cursor, &arguments.job.layout, arguments.job.tile_count,
          arguments.job.tiles_per_team, arguments.job.first_position);
    SIGN_RECEIPT(work.faults);
}
