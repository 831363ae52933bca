// The scan skeleton: out[i] comes from the elements of its line up to i. If a line has several
// spans, `before` holds the State of all that precedes each. The operation needs a shortcut.
#include "_skeletons/accumulate.cl"
#include "_skeletons/tasks.cl"

// The running total of a line. While Lanes can hold it, every lane of `lanes` has a copy of it.
// Otherwise it is in states[0].
typedef struct {
    Lanes lanes;
    bool in_lanes;
} Running;

INLINE bool resume(Lanes *lanes, OWN State *state) {
#define RESUME(name) && name##_resume(&lanes->name, &state->name)
    return true FOR_ACCUMULATORS(RESUME);
}

OUTLINE Running begin(OWN State *states, global const State *before) {
    Running running;
    start_lanes(&running.lanes);
    start(states);
    if (before) merge(states, before);
    running.in_lanes = !before || resume(&running.lanes, states);
    return running;
}

// The slow way through one vector: each element is added to the State, and finished from there.
OUTLINE Running scan_one_by_one(Running running, OWN State *states, Cursor cursor,
                                const Parameters *parameters, Faults *faults) {
    if (running.in_lanes) {
        start(states);
        drain(states, running.lanes, 0, 1);
    }
    Lanes each;
    start_lanes(&each);
    Terms all = terms(cursor, parameters);
#define ADD_EACH(name) vmask refused_##name = name##_add(&each.name, all.name);
    FOR_ACCUMULATORS(ADD_EACH)
    UNPACK(out_uint, results, (out_vbits)0);
    for (int lane = 0; lane < cursor.count; lane++) {
        vmask only = LANE_NUMBERS == lane;
        drain(states, each, lane, lane + 1);
#define SPILL_ONE(name) if (ANY(refused_##name & only)) name##_spill(&states->name, all.name, only);
        FOR_ACCUMULATORS(SPILL_ONE)
        if (ANY(HARD_LANES(all) & only)) { add_hard(states, cursor, only, parameters); }
        states[1] = states[0];  // `finish` may overwrite its State, so it gets a copy
        long position = cursor.at.position + lane * cursor.step.position;
        results[lane] = finish_at(states + 1, parameters, position, faults);
    }
    out_store(cursor, VLOAD(results));
    running.in_lanes = resume(&running.lanes, states);
    return running;
}

INLINE void scan_vector(Running *running, OWN State *states, Cursor cursor,
                        const Parameters *parameters, Faults *faults) {
    if (USUALLY(running->in_lanes)) {
        Lanes lanes;
        start_lanes(&lanes);
        vmask spoiled = try_to_add(&lanes, cursor, parameters);
        spoiled |= join_earlier_lanes(&lanes);
        spoiled |= join(&lanes, &running->lanes);
        vmask settled;
        out_vbits results = shortcut(&lanes, parameters, &settled);
        if (!RARELY(ANY(spoiled | ~settled))) {
            out_store(cursor, results);
#define KEEP_LAST(type, path, value) running->lanes.path = SPLAT(type, LAST_LANE(lanes.path));
            FOR_VECTORS(KEEP_LAST)
            return;
        }
    }
    *running = scan_one_by_one(*running, states, cursor, parameters, faults);
}

typedef struct Work {
    Lanes *strip;     // ACROSS: the running totals, one line in each lane
    vmask *lost;      // ACROSS: the lines that must be scanned again, one at a time
    Running running;  // ALONG
    OWN State *states;
    const Parameters *parameters;
    Faults *faults;
} Work;

#include "_skeletons/walk.cl"

INLINE global const State *state_before(global const State *before, const Job *job, Task task,
                                        long slot) {
    return task.span ? before + task.span * job->tasks.lines + slot : 0;
}

#if ACROSS
INLINE void visit(Work *work, Cursor cursor, long column) {
    int nth = strip_index(column);
    vmask refused = try_to_add(work->strip + nth, cursor, work->parameters);
    vmask settled;
    out_store(cursor, shortcut(work->strip + nth, work->parameters, &settled));
    if (RARELY(ANY(refused | ~settled))) work->lost[nth] |= refused | ~settled;
}

INLINE void run_task(Work *work, Task task, Cursor cursor, const Job *job,
                     global const State *before) {
    const Layout *layout = &job->layout;
    Offsets corner = tile_corner(layout, task.first_tile);
    int lines = tile_lines(layout, corner);
    long step = layout->lane.stride.slot;

    Lanes strip[STRIP];
    vmask lost[STRIP];
    for (int nth = 0; nth * LANES < lines; nth++) {
        start_lanes(strip + nth);
        lost[nth] = NO_LANE;
    }
    // In any span but the first, each line starts from the total of the spans before.
    for (int line = 0; task.span && line < lines; line++) {
        Running running =
            begin(work->states, state_before(before, job, task, corner.slot + line * step));
        vmask only = LANE_NUMBERS == line % LANES;
        Lanes *lanes = strip + line / LANES;
#define TAKE_LANE(type, path, value) \
    ((type *)&lanes->path)[line % LANES] = running.lanes.path.s0;
        FOR_VECTORS(TAKE_LANE)
        if (!running.in_lanes) lost[line / LANES] |= only;
    }
    work->strip = strip;
    work->lost = lost;
    for (long tile = task.first_tile; tile < task.end_tile; tile++)
        walk_tile(work, cursor, layout, tile_corner(layout, tile));

    long length = min((task.end_tile - task.first_tile) * layout->tile_rows,
                      layout->row.extent - corner.row);
    cursor.step = layout->row.stride;
    for (int line = 0; line < lines; line++) {
        if (!LANE(int, lost[line / LANES], line % LANES)) continue;
        Running running =
            begin(work->states, state_before(before, job, task, corner.slot + line * step));
        for (long row = 0; row < length; row += LANES) {
            cursor.at = advance(advance(corner, layout->lane.stride, line), cursor.step, row);
            cursor.count = min(length - row, (long)LANES);
            running =
                scan_one_by_one(running, work->states, cursor, work->parameters, work->faults);
        }
    }
}
#else
INLINE void visit(Work *work, Cursor cursor, long column) {
    scan_vector(&work->running, work->states, cursor, work->parameters, work->faults);
}

INLINE void run_task(Work *work, Task task, Cursor cursor, const Job *job,
                     global const State *before) {
    const Layout *layout = &job->layout;
    long slot = tile_corner(layout, task.first_tile).slot;
    work->running = begin(work->states, state_before(before, job, task, slot));
    for (long tile = task.first_tile; tile < task.end_tile; tile++)
        walk_tile(work, cursor, layout, tile_corner(layout, tile));
}
#endif

KERNEL(scan) {
    DECLARE_CURSOR;
    DECLARE_STATES(states, 2);
    Faults faults = NO_FAULTS;
    Parameters parameters = arguments.parameters;
    Work work;
    work.states = states;
    work.parameters = &parameters;
    work.faults = &faults;
    for (long turn = 0; turn < arguments.job.tasks.per_team; turn++) {
        Task task = take_task(&arguments.job.tasks, &arguments.job.layout, turn);
        if (!is_idle(task)) run_task(&work, task, cursor, &arguments.job, BUFFER(State, before));
    }
    SIGN_RECEIPT(faults);
}
