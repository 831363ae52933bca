// The tiles skeleton: a work-item fills a tile of the result, and sees all that goes into it.
//
// The operation is one of accumulate.cl, and also defines
//     Room                                    a work-item's working memory, of ROOM_BYTES
//     long fill_tile(Tile, ROOM Room *, OWN State *, const Parameters *, Faults *)
// which returns what the tile cost, in multiplications of reals.
#include "_skeletons/accumulate.cl"

// An array cannot have a negative size, so this fails to compile if the host allots too little.
typedef char RoomIsLargeEnough[sizeof(Room) <= ROOM_BYTES ? 1 : -1];

INLINE Tile tile_at(Cursor cursor, const Job *job, long index) {
    Tile tile = {cursor, job->row, job->column, job->depth};
    tile.corner.at = origin();
    for (int axis = 0; axis < TILE_AXES; axis++) {
        tile.corner.at =
            advance(tile.corner.at, job->tiles[axis].stride, index % job->tiles[axis].extent);
        index /= job->tiles[axis].extent;
    }
    tile.row.extent = min(job->tile_rows, job->row.extent - tile.corner.at.row);
    tile.column.extent = min(job->tile_columns, job->column.extent - tile.corner.at.column);
    return tile;
}

// A work-item stops when it has spent its budget, and notes its next tile for the next launch.
KERNEL(tiles) {
    DECLARE_CURSOR;
    DECLARE_STATES(state, 1);
#if CPU_SHAPE
    size_t first_room = ((size_t)BUFFER(uchar, room) + 63) & ~63UL;  // aligned to 64 bytes
    global Room *room = (global Room *)(first_room + get_global_id(0) * ROOM_BYTES);
#else
    Room room[1];
#endif
    Faults faults = NO_FAULTS;
    Parameters parameters = arguments.parameters;
    if (get_global_id(0) < arguments.job.items) {
        global long *next = BUFFER(long, next) + get_global_id(0);
        long spent = 0;
        while (*next < arguments.job.tile_count && spent < arguments.job.budget) {
            spent += fill_tile(tile_at(cursor, &arguments.job, *next), room, state, &parameters,
                               &faults);
            *next += arguments.job.items;
        }
    }
    SIGN_RECEIPT(faults);
}
