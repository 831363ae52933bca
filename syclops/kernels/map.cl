// The map skeleton. The operation defines Parameters and
//     out_vbits apply(Cursor, const Parameters *, Faults *)

typedef struct {
    Header header;
    Layout layout;
    long tile_count, tiles_per_team;
    long write;  // zero in a pass that only looks for faults
    long stream;
    Parameters parameters;
} Job;

typedef struct {
    Parameters parameters;
    Faults faults;
    bool write;
} Work;

INLINE void visit(Work *work, Cursor cursor, long column) {
    out_vbits result = apply(cursor, &work->parameters, &work->faults);
    if (work->write) out_store(cursor, result);
}

#include "walk.cl"

KERNEL map(FOR_OPERANDS(POINTER_PARAMETER) global uchar *receipt, const Job job) {
    DECLARE_CURSOR(job.stream);
    Work work = {job.parameters, NO_FAULTS, job.write};
    long first = team_number(&job.layout) * job.tiles_per_team;
    for (long tile = first; tile < min(first + job.tiles_per_team, job.tile_count); tile++)
        walk_tile(&work, cursor, &job.layout, tile_corner(&job.layout, tile));
    sign_receipt(receipt, job.header, work.faults);
}
