// The scatter skeleton: adds each element to the State of its label. The table has States only for
// a window of the slots, from `first_slot` on, and the other elements are passed over. With HAS_ROWS
// a label stands for a row of elements, and its group has a slot for each of them.
// On a CPU each work-item has a copy of the table. Those of a GPU share theirs, through atomics.
#include "_skeletons/accumulate.cl"

#ifdef HAS_HARD_LANES
#error "a shared State takes terms from its accumulators alone"
#endif

typedef struct Work {
    global State *table;
    long groups, row_size, first_slot, window, pass;
    Parameters parameters;
    Faults faults;
} Work;

#include "_skeletons/walk.cl"

INLINE void visit(Work *work, Cursor cursor, long column) {
    // As unsigned numbers, negative labels and slots are huge, so one test checks both ends.
    vulong labels = CONVERT(ulong, AS(labels_int, labels_load(cursor)));
    vulong slots = labels - (ulong)work->first_slot;
    if (HAS_ROWS) {
        vlong in_row = cursor.at.slot + CONVERT(long, LANE_NUMBERS) * cursor.step.slot;
        slots = labels * (ulong)work->row_size + AS(ulong, in_row - work->first_slot);
    }
    vmask inside = MASK(slots < (ulong)work->window) & MASK(labels < (ulong)work->groups);
    if (!ALL(inside)) {
        vmask bad = MASK(labels >= (ulong)work->groups);
        for (int lane = 0; RARELY(ANY(bad)) && lane < cursor.count; lane++)
            note_fault(&work->faults, LANE(long, lane_positions(cursor), lane),
                       LANE(int, bad, lane) ? FAULT_BAD_INDEX : FAULT_NONE);
        if (!ANY(inside)) return;
        slots = SELECT(long, inside, slots, (vulong)0);
    }
    Terms all = terms(cursor, &work->parameters);
    vlong words = AS(long, slots) * (long)(sizeof(State) / sizeof(long));
#define SCATTER(name) name##_scatter(&work->table->name, words, all.name, inside, work->pass);
    FOR_ACCUMULATORS(SCATTER)
}

KERNEL(scatter) {
    DECLARE_CURSOR;
    const Job *job = &arguments.job;
    global State *table = BUFFER(State, tables) + get_global_id(0) % job->copies * job->window;
    Work work = {table,       job->groups,      job->row_size,        job->first_slot,
                 job->window, job->pass_number, arguments.parameters, NO_FAULTS};
    sweep(&work, cursor, &job->layout, job->tile_count, job->tiles_per_team, job->first_position);
    SIGN_RECEIPT(work.faults);
}
