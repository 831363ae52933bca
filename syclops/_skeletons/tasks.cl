// The share of a reduction or a scan that one team takes at a time (lines.py).
#ifndef TASKS_CL
#define TASKS_CL
#include "_skeletons/layout.cl"

typedef struct {
    long span, first_tile, end_tile;
} Task;

// A team that has run out of work gets no tiles, and still comes to every barrier.
INLINE Task take_task(const Tasks *tasks, const Layout *layout, long turn) {
    long number = tasks->first + team_number(layout) * tasks->per_team + turn;
    long bundle = tasks->spans == 1 ? number : number / tasks->spans;
    Task task;
    task.span = number - bundle * tasks->spans;
    long skipped = task.span * tasks->tiles_per_span;
    long tiles = min(tasks->tiles_per_span, tasks->tiles_per_bundle - skipped);
    task.first_tile = bundle * tasks->tiles_per_bundle + skipped;
    task.end_tile = task.first_tile + (number < tasks->end ? tiles : 0);
    return task;
}

INLINE bool is_idle(Task task) { return task.first_tile == task.end_tile; }

// The rest serves a walk ACROSS, in which each column of a tile is a line. A work-item's strip is
// the vectors of lines that it follows side by side: many on a CPU, and one on a GPU.
INLINE int tile_lines(const Layout *layout, Offsets corner) {
    return min(layout->tile_columns, layout->lane.extent - corner.column);
}

// The column at which the nth vector of the strip starts.
INLINE int strip_column(const Layout *layout, int nth) {
    return (CPU_SHAPE ? nth : team_member(layout)) * LANES;
}

// Which vector of the strip holds a column.
INLINE int strip_index(long column) { return CPU_SHAPE ? (ulong)column / LANES : 0; }
#endif
