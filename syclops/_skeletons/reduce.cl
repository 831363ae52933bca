// The reduce skeleton: one result, or one State, for each span of each line.
#include "_skeletons/accumulate.cl"
#include "_skeletons/tasks.cl"

typedef struct Work {
    Lanes *lanes;
    vmask *lost;       // ACROSS: the lines that must be walked again, with a State
    OWN State *state;  // ALONG: it takes the terms that the lanes refuse
    const Parameters *parameters;
    bool spilled;
} Work;

#include "_skeletons/joined_lines.cl"
#include "_skeletons/walk.cl"

#if ACROSS
INLINE void visit(Work *work, Cursor cursor, long column) {
    int nth = strip_index(column);
    vmask refused = try_to_add(work->lanes + nth, cursor, work->parameters);
    if (RARELY(ANY(refused))) work->lost[nth] |= refused;
}

INLINE void walk_line(OWN State *state, Cursor cursor, const Arguments *arguments, Task task,
                      int column) {
    const Layout *layout = &arguments->job.layout;
    cursor.step = layout->row.stride;
    for (long tile = task.first_tile; tile < task.end_tile; tile++) {
        cursor.at = advance(tile_corner(layout, tile), layout->lane.stride, column);
        long rows = min(layout->tile_rows, layout->row.extent - cursor.at.row);
        add_run(state, cursor, rows, &arguments->parameters);
    }
}

INLINE void run_task(Task task, Cursor cursor, const Arguments *arguments, global uchar *target,
                     OWN State *state, Faults *faults) {
    if (is_idle(task)) return;
    const Job *job = &arguments->job;
    const Layout *layout = &job->layout;
    Offsets corner = tile_corner(layout, task.first_tile);
    int lines = tile_lines(layout, corner);

    Lanes strip[STRIP];
    vmask lost[STRIP];
    Parameters parameters = arguments->parameters;
    for (int nth = 0; nth < STRIP && nth * LANES < lines; nth++) {
#if JOINS_LINES
        lost[nth] = join_lines(strip + nth, cursor, layout, task, corner, nth * LANES,
                               min(lines - nth * LANES, LANES), &parameters);
#else
        start_lanes(strip + nth);
        lost[nth] = NO_LANE;
#endif
    }
    Work work = {strip, lost, state, &parameters};
    for (long tile = task.first_tile; !JOINS_LINES && tile < task.end_tile; tile++)
        walk_tile(&work, cursor, layout, tile_corner(layout, tile));

    long step = layout->lane.stride.slot;
    for (int nth = 0; nth < STRIP && strip_column(layout, nth) < lines; nth++) {
        int column = strip_column(layout, nth);
        int count = min(lines - column, LANES);
        long slot = task.span * job->tasks.lines + corner.slot + column * step;
        vmask settled = NO_LANE;
#ifdef HAS_SHORTCUT
        if (!job->keep) {
            store_lanes((global out_uint *)target + slot, step, count,
                        shortcut(strip + nth, &parameters, &settled));
            if (!KEEPS_ESTIMATES) settled &= ~lost[nth];
            if (ALL(settled)) continue;
        }
#endif
        for (int lane = 0; lane < count; lane++) {
            if (LANE(int, settled, lane)) continue;
            start(state);
            if (LANE(int, lost[nth], lane))
                walk_line(state, cursor, arguments, task, column + lane);
            else drain(state, strip[nth], lane, lane + 1);
            deliver(state, &arguments->parameters, job->keep, target, slot + lane * step, faults);
        }
    }
}
#else
INLINE void visit(Work *work, Cursor cursor, long column) {
    work->spilled |= add_or_spill(work->lanes, work->state, cursor, work->parameters);
}

#ifdef HAS_BLOCKS
// Returns a bit for each vector that is still to be visited.
INLINE ulong visit_block(Work *work, Cursor cursor, int elements) {
    int whole_vectors = elements / LANES;
    int vectors = (elements + LANES - 1) / LANES;
    ulong every_vector = ULONG_MAX >> (BLOCK_VECTORS - vectors);
    // A short block is not worth the adding of its totals to the State.
    if (whole_vectors < 4 || !(true FOR_OPERANDS(AND_IS_DENSE))) return every_vector;
    ulong partial_vector = elements % LANES ? 1UL << whole_vectors : 0;
    return add_block(work->state, cursor, whole_vectors, work->parameters) | partial_vector;
}
#endif

// Leaves the team's total with its first member.
INLINE void merge_team(OWN State *state, const Layout *layout) {
#if !CPU_SHAPE
    for (int gap = team_size(layout) / 2; gap > 0; gap /= 2) {
        barrier(CLK_GLOBAL_MEM_FENCE);
        if (team_member(layout) < gap) merge(state, state + gap);
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
#endif
}

INLINE void run_task(Task task, Cursor cursor, const Arguments *arguments, global uchar *target,
                     OWN State *state, Faults *faults) {
    const Job *job = &arguments->job;
    const Layout *layout = &job->layout;
    Parameters parameters = arguments->parameters;
    start(state);
    long slot = 0;
#if HAS_TABLE
    if (!is_idle(task)) cursor.table += tile_corner(layout, task.first_tile).slot * job->line_step;
#endif
    // Lanes start afresh with each batch, so that one outlier does not slow all that follows.
    for (long tile = task.first_tile; tile < task.end_tile;) {
        Lanes lanes;
        start_lanes(&lanes);
        Work work = {&lanes, 0, state, &parameters};
        for (long end = min(tile + job->tasks.tiles_per_batch, task.end_tile); tile < end; tile++) {
            Offsets corner = tile_corner(layout, tile);
            walk_tile(&work, cursor, layout, corner);
            slot = corner.slot;
        }
#if defined(HAS_SHORTCUT) && CPU_SHAPE
        // If the last lane can hold the whole batch, only that lane need be drained. If it is also
        // the whole line, the shortcut may finish it without the State.
        Lanes joined = lanes;
        if (!ANY(join_earlier_lanes(&joined))) {
            vmask settled = NO_LANE;
            if (!job->keep && !work.spilled &&
                task.end_tile - task.first_tile <= job->tasks.tiles_per_batch)
                ((global out_uint *)target)[slot] =
                    LAST_LANE(shortcut(&joined, &parameters, &settled));
            if (LAST_LANE(settled)) return;
            drain(state, joined, LANES - 1, LANES);
            continue;
        }
#endif
        drain(state, lanes, 0, LANES);
    }
    merge_team(state, layout);
    if (team_member(layout) == 0 && !is_idle(task))
        deliver(state, &arguments->parameters, job->keep, target,
                task.span * job->tasks.lines + slot, faults);
}
#endif

KERNEL(reduce) {
    DECLARE_CURSOR;
    DECLARE_STATES(state, 1);
#if HAS_TABLE
    cursor.table = BUFFER(long, table) + SPARE_BINS;
    cursor.table += get_global_id(0) % arguments.job.copies * arguments.job.copy_step;
    cursor.way_step = arguments.job.way_step;
#endif
    Faults faults = NO_FAULTS;
    for (long turn = 0; turn < arguments.job.tasks.per_team; turn++)
        run_task(take_task(&arguments.job.tasks, &arguments.job.layout, turn), cursor, &arguments,
                 BUFFER(uchar, target), state, &faults);
    SIGN_RECEIPT(faults);
}
