// The reduce skeleton. The result must not depend on the order in which elements are added.
//
// An operation defines Parameters; Lanes, which is fast and follows LANES lines at once; State,
// which follows one line and is STATE_WORDS longs; and
//     void start_lanes(Lanes *)
//     void add(Lanes *, Cursor, const Parameters *, State *spill)
//     void start(State *)
//     void drain(State *, const Lanes *, int lane)
//     void merge(State *, global const State *)
// What the Lanes cannot hold, add() puts in `spill`. ACROSS there is none: if MAY_SPILL, add()
// then marks the lane in Lanes.lost, and the skeleton walks that line again.
//
// An operation with a result of dtype `out` also defines
//     out_uint finish(State *, const Parameters *, int *fault)
// and may define HAS_SHORTCUT, to finish ordinary lanes without a State:
//     out_vbits shortcut(const Lanes *, const Parameters *, vmask *settled)
#include "tasks.cl"

typedef char state_size_is_as_declared[sizeof(State) == 8 * STATE_WORDS ? 1 : -1];

typedef struct {
    long keep;  // whether to store States, chunk by chunk, in place of results
    long target_offset;
    Parameters parameters;
} Delivery;

typedef struct {
    Header header;
    Layout layout;
    Tasks tasks;
    long scratch_offset, table_offset, table_copies, table_bytes;
    Delivery delivery;
} Job;

typedef struct {
    Lanes *lanes;
    State *spill;
    const Parameters *parameters;
} Work;

INLINE void visit(Work *work, Cursor cursor, long column) {
    add(work->lanes + (ACROSS ? strip_index(column) : 0), cursor, work->parameters, work->spill);
}

#include "walk.cl"

OUTLINE void deliver(State *state, long index, Delivery delivery, global uchar *target,
                     Faults *faults) {
    target += delivery.target_offset;
    if (delivery.keep) {
        ((global State *)target)[index] = *state;
        return;
    }
#ifdef out_BITS
    int fault = NO_FAULT;
    ((global out_uint *)target)[index] = finish(state, &delivery.parameters, &fault);
    note_fault(faults, index, fault);
#endif
}

// Takes a copy, which leaves the caller's Lanes in registers.
OUTLINE void drain_all(State *state, Lanes lanes) {
    for (int lane = 0; lane < LANES; lane++) drain(state, &lanes, lane);
}

#if ACROSS
#if MAY_SPILL
OUTLINE void walk_line(State *state, Cursor cursor, const Job *job, Task task, int column) {
    const Layout *layout = &job->layout;
    Lanes lanes;
    start_lanes(&lanes);
    cursor.step = layout->row.stride;
    for (long tile = task.first_tile; tile < task.end_tile; tile++) {
        Offsets corner = advance(tile_corner(layout, tile), layout->lane.stride, column);
        long rows = min(layout->tile_rows, layout->row.extent - corner.row);
        for (long row = 0; row < rows; row += LANES) {
            cursor.at = advance(corner, cursor.step, row);
            cursor.count = min(rows - row, (long)LANES);
            add(&lanes, cursor, &job->delivery.parameters, state);
        }
    }
    drain_all(state, lanes);
}
#endif

INLINE void run_task(Task task, Cursor cursor, const Job *job, global uchar *target,
                     global State *scratch, Faults *faults) {
    if (is_idle(task)) return;
    const Layout *layout = &job->layout;
    Offsets corner = tile_corner(layout, task.first_tile);
    int lines = tile_lines(layout, corner);

    Lanes strip[STRIP];
    Parameters parameters = job->delivery.parameters;
    for (int nth = 0; nth < STRIP && nth * LANES < lines; nth++) start_lanes(strip + nth);
    Work work = {strip, 0, &parameters};
    for (long tile = task.first_tile; tile < task.end_tile; tile++)
        walk_tile(&work, cursor, layout, tile_corner(layout, tile));

    long step = layout->lane.stride.slot;
    for (int nth = 0; nth < STRIP && strip_column(layout, nth) < lines; nth++) {
        int column = strip_column(layout, nth), count = min(lines - column, LANES);
        long index = task.chunk * job->tasks.outputs + corner.slot + column * step;
        vmask settled = NO_LANE;
#ifdef HAS_SHORTCUT
        if (!job->delivery.keep) {
            UNPACK(out_uint, results, shortcut(strip + nth, &parameters, &settled));
            global out_uint *out = (global out_uint *)(target + job->delivery.target_offset);
            for (int lane = 0; lane < count; lane++) out[index + lane * step] = results[lane];
            if (ALL(settled)) continue;
        }
#endif
        for (int lane = 0; lane < count; lane++) {
            if (LANE(int, settled, lane)) continue;
            State state;
            start(&state);
#if MAY_SPILL
            if (LANE(int, strip[nth].lost, lane))
                walk_line(&state, cursor, job, task, column + lane);
            else
#endif
                drain(&state, strip + nth, lane);
            deliver(&state, index + lane * step, job->delivery, target, faults);
        }
    }
}
#else
// Leaves the team's total with its first member. `scratch` has a State for each work-item.
INLINE void merge_team(State *state, const Layout *layout, global State *scratch) {
    int member = team_member(layout);
    global State *own = scratch + get_global_id(0);
    for (int gap = team_size(layout) / 2; gap > 0; gap /= 2) {
        if (member >= gap && member < 2 * gap) *own = *state;
        barrier(CLK_GLOBAL_MEM_FENCE);
        if (member < gap) merge(state, own + gap);
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
}

INLINE void run_task(Task task, Cursor cursor, const Job *job, global uchar *target,
                     global State *scratch, Faults *faults) {
    const Layout *layout = &job->layout;
    Parameters parameters = job->delivery.parameters;
    State state;
    start(&state);
    long slot = 0;
    // Lanes start afresh with each batch, so that one outlier does not slow all that follows.
    for (long tile = task.first_tile; tile < task.end_tile;) {
        Lanes lanes;
        start_lanes(&lanes);
        Work work = {&lanes, &state, &parameters};
        for (long end = min(tile + job->tasks.tiles_per_batch, task.end_tile); tile < end; tile++) {
            Offsets corner = tile_corner(layout, tile);
            walk_tile(&work, cursor, layout, corner);
            slot = corner.slot;
        }
        drain_all(&state, lanes);
    }
#if !CPU_SHAPE
    merge_team(&state, layout, scratch);
#endif
    if (team_member(layout) == 0 && !is_idle(task))
        deliver(&state, task.chunk * job->tasks.outputs + slot, job->delivery, target, faults);
}
#endif

KERNEL reduce(FOR_OPERANDS(POINTER_PARAMETER) global uchar *scratch, global uchar *table,
              global uchar *target, global uchar *receipt, const Job job) {
    DECLARE_CURSOR(0);
    cursor.table = BUFFER(uchar, table) + get_global_id(0) % job.table_copies * job.table_bytes;
    Faults faults = NO_FAULTS;
    for (long turn = 0; turn < job.tasks.per_team; turn++)
        run_task(take_task(&job.tasks, &job.layout, turn), cursor, &job, target,
                 BUFFER(State, scratch), &faults);
    sign_receipt(receipt, job.header, faults);
}

typedef struct {
    Header header;
    long outputs, chunks, fan_in, states_offset;
    Delivery delivery;
} MergeJob;

// Merges every `fan_in` chunks of each line into one.
KERNEL merge_chunks(global uchar *states, global uchar *target, global uchar *receipt,
                    const MergeJob job) {
    Faults faults = NO_FAULTS;
    long count = job.outputs * ((job.chunks + job.fan_in - 1) / job.fan_in);
    long block = (count + get_global_size(0) - 1) / get_global_size(0);
    long first = get_global_id(0) * block;
    for (long index = first; index < min(first + block, count); index++) {
        long slot = index % job.outputs, chunk = index / job.outputs * job.fan_in;
        State state;
        start(&state);
        for (long end = min(chunk + job.fan_in, job.chunks); chunk < end; chunk++)
            merge(&state, BUFFER(const State, states) + chunk * job.outputs + slot);
        deliver(&state, index, job.delivery, target, &faults);
    }
    sign_receipt(receipt, job.header, faults);
}
