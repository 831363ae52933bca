// The rows skeleton: passes of accumulators over each row, and then a map.
//
// The operation defines
//     PASSES
//     Row                what is known of each lane's row, as vectors
//     void take(Lanes *, Cursor, const Row *, const Parameters *, int pass)
//         Adds the cursor's elements to the accumulators of that pass.
//     void learn(Row *, const Lanes *, const Parameters *, int pass)
//         Each lane then holds the accumulators of its whole row.
//     out_vbits apply(Cursor, const Row *, vmask *settled)
//         With SUMS_UP it gives one result for a row, and is only shown that one's place.
// It may define HAS_KEPT and Kept. Where a row is short, `cursor.kept` is then room for one, which
// lasts from `take` to `apply` on the same elements. Elsewhere it is null.
// A result that it does not settle is marked by setting all its bits, and left to amend.cl.
//
// One launch does it all, unless rows are cut into spans. Then each pass is a launch, which leaves
// the Lanes of its spans in `partials`, and every later launch joins those again.
#include "accumulators.h"
#include "operation.h"
#include "_skeletons/lanes.cl"
#include "_skeletons/tasks.cl"

#define EVERY_STAGE (-1)
#define VECTORS (ACROSS ? STRIP : 1)
#define OVERLAPS_TAILS (!ACROSS)
#if defined(HAS_KEPT) && CPU_SHAPE && !ACROSS
#define KEEPS 1
#else
#define KEEPS 0
#endif
#define KEPT_COLUMNS 4096

typedef struct Work {
    Lanes *lanes;
    const Row *rows;
    const Parameters *parameters;
    global uchar *has_marks;  // for each row
    int pass;
    private uchar *kept;
} Work;

#include "_skeletons/walk.cl"

// Neighbours may flag one row at once, but they all store the same byte.
OUTLINE void flag_rows(global uchar *has_marks, long slot, long step, vmask marked) {
    for (int lane = 0; lane < LANES; lane++)
        if (LANE(int, marked, lane)) has_marks[slot + lane * step] = 1;
}

INLINE void fill(Work *work, Cursor cursor, const Row *row) {
    vmask settled = EVERY_LANE;
    out_vbits result = apply(cursor, row, &settled);
    if (RARELY(!ALL(settled))) {
        vmask marked = ~settled & (LANE_NUMBERS < cursor.count);
        result = SELECT(out_sint, marked, SPLAT(out_uint, -1), result);
        flag_rows(work->has_marks, cursor.at.slot, cursor.step.slot, marked);
    }
    out_store(cursor, result);
}

INLINE void visit(Work *work, Cursor cursor, long column) {
    int nth = ACROSS ? strip_index(column) : 0;
#if KEEPS
    // A tail that overlaps the vector before it has a place of its own.
    cursor.kept = work->kept ? work->kept + (column + LANES - 1) / LANES * sizeof(Kept) : 0;
#endif
    if (work->pass == PASSES) fill(work, cursor, work->rows + nth);
    else take(work->lanes + nth, cursor, work->rows + nth, work->parameters, work->pass);
}

// In memory, each vector of some Lanes has the room of a vector of longs.
INLINE void store_lanes(global long *words, const Lanes *lanes) {
#define STORE_VECTOR(type, path, value)                    \
    VECTOR(vstore)(lanes->path, 0, (global type *)words); \
    words += LANES;
    FOR_VECTORS(STORE_VECTOR)
}

INLINE Lanes load_lanes(global const long *words) {
    Lanes lanes;
#define LOAD_VECTOR(type, path, value)                          \
    lanes.path = VECTOR(vload)(0, (global const type *)words); \
    words += LANES;
    FOR_VECTORS(LOAD_VECTOR)
    return lanes;
}

INLINE void join_stored(Lanes *lanes, global const long *words) {
    Lanes other = load_lanes(words);
    join(lanes, &other);
}

// Gives every member the same total of all the members' Lanes.
INLINE void share_in_team(Lanes *lanes, global long *own, const Layout *layout) {
#if !CPU_SHAPE
    int member = team_member(layout);
    bool is_alone = team_size(layout) == 1;
    if (!is_alone) store_lanes(own, lanes);
    // PoCL loses the first work-item's results if this loop may run no times.
    int gap = team_size(layout);
    do {
        barrier(CLK_GLOBAL_MEM_FENCE);
        gap /= 2;
        if (member < gap) {
            join_stored(lanes, own + gap * LANES_WORDS);
            store_lanes(own, lanes);
        }
    } while (gap > 0);
    if (!is_alone) *lanes = load_lanes(own - member * LANES_WORDS);
    barrier(CLK_GLOBAL_MEM_FENCE);
#endif
}

INLINE void share_among_lanes(Lanes *lanes) {
    join_earlier_lanes(lanes);
#define SPREAD_LAST(type, path, value) lanes->path = SPLAT(type, LAST_LANE(lanes->path));
    FOR_VECTORS(SPREAD_LAST)
}

// A team's task, with all that its passes need.
typedef struct {
    Task task;
    Offsets corner;
    int vectors;  // that this work-item follows side by side
    const Job *job;
    global long *own, *partials;
} Share;

// Where one span of this work-item's nth vector keeps its Lanes.
INLINE global long *partial(const Share *share, int pass, long span, int nth) {
    const Tasks *tasks = &share->job->tasks;
    long bundle = share->task.first_tile / tasks->tiles_per_bundle;
    long task = (pass * tasks->bundles + bundle) * tasks->spans + span;
    long vector = ACROSS ? strip_column(&share->job->layout, nth) / LANES : 0;
    return share->partials + (task * share->job->partials_of_task + vector) * LANES_WORDS;
}

INLINE void walk_task(Work *work, Cursor cursor, const Share *share) {
    const Layout *layout = &share->job->layout;
    for (long tile = share->task.first_tile; tile < share->task.end_tile; tile++) {
        bool is_first = tile == share->task.first_tile;
        walk_tile(work, cursor, layout, is_first ? share->corner : tile_corner(layout, tile));
    }
}

// ALONG, the members of a team each take some of the spans.
INLINE void join_spans(Lanes *lanes, const Share *share, int pass) {
    const Layout *layout = &share->job->layout;
    long first = ACROSS ? 0 : team_member(layout), step = ACROSS ? 1 : team_size(layout);
    for (int nth = 0; nth < share->vectors && !is_idle(share->task); nth++)
        for (long span = first; span < share->job->tasks.spans; span += step)
            join_stored(lanes + nth, partial(share, pass, span, nth));
}

INLINE void run_pass(Work work, Row *rows, Cursor cursor, const Share *share, int pass) {
    const Layout *layout = &share->job->layout;
    int stage = share->job->stage, vectors = ACROSS ? share->vectors : 1;
    Lanes lanes[VECTORS];
    for (int nth = 0; nth < vectors; nth++) start_lanes(lanes + nth);
    work.lanes = lanes;
    work.pass = pass;
    if (USUALLY(stage == EVERY_STAGE || stage == pass)) walk_task(&work, cursor, share);
    else if (stage > pass) join_spans(lanes, share, pass);
    // Even a pass that is still to come gets here, so that no barrier stands under a condition.
    if (!ACROSS) share_in_team(lanes, share->own, layout);
    for (int nth = 0; nth < vectors; nth++) {
        if (RARELY(stage == pass)) {
            if (!is_idle(share->task) && (ACROSS || team_member(layout) == 0))
                store_lanes(partial(share, pass, share->task.span, nth), lanes + nth);
            continue;
        }
        if (!ACROSS) share_among_lanes(lanes);
        learn(rows + nth, lanes + nth, work.parameters, pass);
    }
}

INLINE void fill_sums(Work *work, Cursor cursor, const Share *share) {
    const Layout *layout = &share->job->layout;
    if (is_idle(share->task) || share->task.span != 0 || (!ACROSS && team_member(layout))) return;
    cursor.step = layout->lane.stride;
    for (int nth = 0; nth < (ACROSS ? share->vectors : 1); nth++) {
        int column = ACROSS ? strip_column(layout, nth) : 0;
        cursor.at = advance(share->corner, cursor.step, column);
        cursor.count = ACROSS ? min(tile_lines(layout, share->corner) - column, LANES) : 1;
        fill(work, cursor, work->rows + nth);
    }
}

INLINE int vectors_of(Task task, Offsets corner, const Layout *layout) {
    if (!ACROSS) return 1;
    int beyond = tile_lines(layout, corner) - strip_column(layout, 0);
    return is_idle(task) || beyond <= 0 ? 0 : min((beyond + LANES - 1) / LANES, STRIP);
}

KERNEL(rows) {
    DECLARE_CURSOR;
    cursor.kept = 0;
    const Job *job = &arguments.job;
    Parameters parameters = arguments.parameters;
    Row rows[VECTORS];
    Work work = {0, rows, &parameters, BUFFER(uchar, has_marks), PASSES, 0};
#if KEEPS
    Kept kept[KEPT_COLUMNS / LANES];
    if (job->tasks.tiles_per_bundle == 1 && job->layout.row.extent == 1 &&
        job->layout.lane.extent <= KEPT_COLUMNS)
        work.kept = (private uchar *)kept;
#endif
    Share share;
    share.job = job;
    share.own = BUFFER(long, own) + get_global_id(0) * LANES_WORDS;
    share.partials = BUFFER(long, partials);
    for (long turn = 0; turn < job->tasks.per_team; turn++) {
        share.task = take_task(&job->tasks, &job->layout, turn);
        share.corner = tile_corner(&job->layout, share.task.first_tile);
        share.vectors = vectors_of(share.task, share.corner, &job->layout);
#pragma unroll
        for (int pass = 0; pass < PASSES; pass++) run_pass(work, rows, cursor, &share, pass);
        if (job->stage != EVERY_STAGE && job->stage != PASSES) continue;
        if (SUMS_UP) fill_sums(&work, cursor, &share);
        else walk_task(&work, cursor, &share);
    }
    Faults faults = NO_FAULTS;
    SIGN_RECEIPT(faults);
}
