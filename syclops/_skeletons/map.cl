// The map skeleton. The operation defines
//     out_vbits apply(Cursor, const Parameters *, Faults *)
#include "operation.h"

typedef struct Work {
    Parameters parameters;
    Faults faults;
    bool write;  // not in a pass that only looks for faults
} Work;

#include "_skeletons/walk.cl"

INLINE void visit(Work *work, Cursor cursor, long column) {
    out_vbits result = apply(cursor, &work->parameters, &work->faults);
    if (work->write) out_store(cursor, result);
}

KERNEL(map) {
    DECLARE_CURSOR;
    cursor.stream = arguments.job.stream;
    Work work = {arguments.parameters, NO_FAULTS, arguments.job.write};
    sweep(&work, cursor, &arguments.job.layout, arguments.job.tile_count,
          arguments.job.tiles_per_team, 0);
    SIGN_RECEIPT(work.faults);
}
