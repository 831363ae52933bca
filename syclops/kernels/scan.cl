// The scan skeleton: out[i] combines the elements of its line up to i.
//
// An operation defines Parameters, an integer type `carry` with its IDENTITY, and
//     vcarry take(Cursor, const Parameters *)     IDENTITY in the lanes that are absent
//     COMBINE(a, b)                               associative and commutative
//     out_vbits present(vcarry, const Parameters *)
// A line in several chunks takes two launches: the first only leaves each chunk's total.
#include "tasks.cl"

typedef struct {
    Header header;
    Layout layout;
    Tasks tasks;
    long write, totals_offset;
    Parameters parameters;
} Job;

typedef struct {
    vcarry *running;
    const Parameters *parameters;
    bool write;
#if !CPU_SHAPE && !ACROSS
    local carry *shared;
    int member, team;
#endif
} Work;

#include "walk.cl"

INLINE global carry *total_of(global carry *totals, const Job *job, long chunk, long slot) {
    return totals + chunk * job->tasks.outputs + slot;
}

#if ACROSS
INLINE void visit(Work *work, Cursor cursor, long column) {
    vcarry *running = work->running + strip_index(column);
    *running = COMBINE(*running, take(cursor, work->parameters));
    if (work->write) out_store(cursor, present(*running, work->parameters));
}

INLINE void run_task(Work work, Task task, Cursor cursor, const Job *job, global carry *totals) {
    if (is_idle(task)) return;
    const Layout *layout = &job->layout;
    Offsets corner = tile_corner(layout, task.first_tile);
    long lines = tile_lines(layout, corner), step = layout->lane.stride.slot;

    vcarry strip[STRIP];
    for (int nth = 0; nth < STRIP && strip_column(layout, nth) < lines; nth++) {
        UNPACK(carry, before, SPLAT(carry, IDENTITY));
        long column = strip_column(layout, nth), count = min(lines - column, (long)LANES);
        for (long chunk = 0; work.write && chunk < task.chunk; chunk++)
            for (int lane = 0; lane < count; lane++)
                before[lane] =
                    COMBINE(before[lane],
                            *total_of(totals, job, chunk, corner.slot + (column + lane) * step));
        strip[nth] = VLOAD(before);
    }
    work.running = strip;
    for (long tile = task.first_tile; tile < task.end_tile; tile++)
        walk_tile(&work, cursor, layout, tile_corner(layout, tile));

    for (int nth = 0; !work.write && nth < STRIP; nth++)
        for (long lane = 0, column = strip_column(layout, nth);
             lane < LANES && column + lane < lines; lane++)
            *total_of(totals, job, task.chunk, corner.slot + (column + lane) * step) =
                LANE(carry, strip[nth], lane);
}
#else
// Each lane combined with the lanes before it.
INLINE vcarry scan_lanes(vcarry v) {
    carry none = IDENTITY;
#if LANES == 16
    v = COMBINE(v, (vcarry)(none, v.s012, v.s3456, v.s789abcde));
    v = COMBINE(v, (vcarry)(none, none, v.s01, v.s2345, v.s6789abcd));
    v = COMBINE(v, (vcarry)(none, none, none, none, v.s0123, v.s456789ab));
    return COMBINE(v, (vcarry)((PASTE(carry, 8))none, v.lo));
#else
    v = COMBINE(v, (vcarry)(none, v.s012));
    return COMBINE(v, (vcarry)(none, none, v.s01));
#endif
}

INLINE carry last_lane(vcarry v) { return LANE(carry, v, LANES - 1); }

// Combines the values of the members before this one, and in `total` those of the whole team.
INLINE carry scan_team(Work *work, carry value, carry *total) {
#if CPU_SHAPE
    *total = value;
    return IDENTITY;
#else
    local carry *own = work->shared + get_local_id(0);
    *own = value;
    for (int gap = 1; gap < work->team; gap *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (work->member >= gap) value = COMBINE(value, own[-gap]);
        barrier(CLK_LOCAL_MEM_FENCE);
        *own = value;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    carry before = work->member ? own[-1] : IDENTITY;
    *total = own[work->team - 1 - work->member];
    barrier(CLK_LOCAL_MEM_FENCE);
    return before;
#endif
}

// On a GPU every member comes here together, some with a count of zero.
INLINE void visit(Work *work, Cursor cursor, long column) {
    vcarry v = cursor.count ? take(cursor, work->parameters) : SPLAT(carry, IDENTITY);
    if (!work->write) {
        *work->running = COMBINE(*work->running, v);
        return;
    }
    v = scan_lanes(v);
    carry total, before = scan_team(work, last_lane(v), &total);
    v = COMBINE(COMBINE(v, (vcarry)before), *work->running);
    if (cursor.count) out_store(cursor, present(v, work->parameters));
    *work->running = COMBINE(*work->running, (vcarry)total);
}

INLINE void run_task(Work work, Task task, Cursor cursor, const Job *job, global carry *totals) {
    const Layout *layout = &job->layout;
    int member = team_member(layout), team = team_size(layout);
    long slot = tile_corner(layout, task.first_tile).slot;

    carry before = IDENTITY;
    for (long chunk = member; work.write && !is_idle(task) && chunk < task.chunk; chunk += team)
        before = COMBINE(before, *total_of(totals, job, chunk, slot));
    scan_team(&work, before, &before);
    vcarry running = before;
    work.running = &running;

#if CPU_SHAPE
    for (long tile = task.first_tile; tile < task.end_tile; tile++)
        walk_tile(&work, cursor, layout, tile_corner(layout, tile));
#else
    // Not walk_tile: all work-items of a group must make the same number of visits.
    cursor.step = layout->lane.stride;
    for (long tile = task.first_tile; tile < task.first_tile + job->tasks.tiles_per_chunk; tile++) {
        Offsets corner = tile_corner(layout, tile);
        long columns = tile < task.end_tile ? layout->lane.extent - corner.column : 0;
        for (long sweep = 0; sweep < layout->tile_columns; sweep += team * LANES) {
            long column = sweep + member * LANES;
            cursor.at = advance(corner, cursor.step, column);
            cursor.count = clamp(columns - column, 0L, (long)LANES);
            visit(&work, cursor, column);
        }
    }
#endif
    carry total;
    scan_team(&work, last_lane(scan_lanes(running)), &total);
    if (!work.write && member == 0 && !is_idle(task))
        *total_of(totals, job, task.chunk, slot) = total;
}
#endif

KERNEL scan(FOR_OPERANDS(POINTER_PARAMETER) global uchar *totals, global uchar *receipt,
            const Job job) {
    DECLARE_CURSOR(0);
    Parameters parameters = job.parameters;
    Work work;
    work.parameters = &parameters;
    work.write = job.write;
#if !CPU_SHAPE && !ACROSS
    local carry shared[MAX_GROUP];
    work.shared = shared;
    work.member = team_member(&job.layout);
    work.team = team_size(&job.layout);
#endif
    for (long turn = 0; turn < job.tasks.per_team; turn++)
        run_task(work, take_task(&job.tasks, &job.layout, turn), cursor, &job,
                 BUFFER(carry, totals));
    sign_receipt(receipt, job.header, (Faults)NO_FAULTS);
}
