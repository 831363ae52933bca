// The share of a reduction or a scan that one team takes at a time (lines.py): one chunk of a
// group. A group is one line ALONG, and a tile's width of lines ACROSS.

typedef struct {
    long groups, chunks, per_team;
    long tiles_per_group, tiles_per_chunk, tiles_per_batch;
    long outputs;
} Tasks;

typedef struct {
    long chunk, first_tile, end_tile;
} Task;

// A team that has run out of work gets no tiles, and still comes to every barrier.
INLINE Task take_task(const Tasks *tasks, const Layout *layout, long turn) {
    long number = team_number(layout) * tasks->per_team + turn;
    long group = tasks->chunks == 1 ? number : number / tasks->chunks;
    Task task;
    task.chunk = number - group * tasks->chunks;
    long skipped = task.chunk * tasks->tiles_per_chunk;
    long tiles = min(tasks->tiles_per_chunk, tasks->tiles_per_group - skipped);
    task.first_tile = group * tasks->tiles_per_group + skipped;
    task.end_tile = task.first_tile + (group < tasks->groups ? tiles : 0);
    return task;
}

INLINE bool is_idle(Task task) { return task.first_tile == task.end_tile; }

// ACROSS: how many lines a tile holds, and the first that a work-item's nth vector follows.
INLINE int tile_lines(const Layout *layout, Offsets corner) {
    return min(layout->tile_columns, layout->lane.extent - corner.column);
}

INLINE int strip_column(const Layout *layout, int nth) {
    return (CPU_SHAPE ? nth : team_member(layout)) * LANES;
}

INLINE int strip_index(long column) { return CPU_SHAPE ? (ulong)column / LANES : 0; }
