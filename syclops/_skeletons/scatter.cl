// The scatter skeleton: adds each element to the State of its label. The table has States only for
// a window of the groups, from `first_group` on, and elements of the other groups are passed over.
// On a CPU each work-item has a copy of the table. Those of a GPU share theirs, through atomics.
#include "_skeletons/accumulate.cl"

#ifdef HAS_HARD_LANES
#error "a shared State takes terms from its accumulators alone"
#endif

typedef struct Work {
    global State *table;
    long groups, first_group, window, pass;
    Parameters parameters;
    Faults faults;
} Work;

#include "_skeletons/walk.cl"

INLINE void visit(Work *work, Cursor cursor, long column) {
    // As unsigned numbers, negative labels and slots are huge, so one test checks both ends.
    vulong labels = CONVERT(ulong, AS(labels_int, labels_load(cursor)));
    vulong slots = labels - (ulong)work->first_group;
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
    Work work = {table,           job->groups,          job->first_group, job->window,
                 job->pass_number, arguments.parameters, NO_FAULTS};
    sweep(&work, cursor, &job->layout, job->tile_count, job->tiles_per_team, job->first_position);
    SIGN_RECEIPT(work.faults);
}
