// A CPU's way through many lines that each lie in a run of memory, but are not very long.
//
// The lanes run along each of LANES lines in turn. Then the lanes of each line are joined, such
// that every line ends in a lane of its own, as if they had been walked ACROSS. One shortcut then
// finishes them all, which costs far less than a finish for each.
#include "_skeletons/accumulate.cl"
#include "_skeletons/tasks.cl"

#if JOINS_LINES

// Returns the lanes that refused a term.
INLINE vmask run_along(Lanes *lanes, Cursor cursor, long length, const Parameters *parameters) {
    vmask refused = NO_LANE;
    cursor.count = LANES;
    while (VECTORS_IN_A_TURN > 1 && length >= VECTORS_IN_A_TURN * LANES) {
#pragma unroll
        for (int nth = 0; nth < VECTORS_IN_A_TURN; nth++, length -= LANES) {
            refused |= try_to_add(lanes, cursor, parameters);
            cursor.at = advance(cursor.at, cursor.step, LANES);
        }
    }
    for (; length >= LANES; length -= LANES) {
        refused |= try_to_add(lanes, cursor, parameters);
        cursor.at = advance(cursor.at, cursor.step, LANES);
    }
    if (length == 0) return refused;
    // The last vector reaches back, so that it is a whole one too.
    cursor.skip = LANES - length;
    cursor.at = advance(cursor.at, cursor.step, -cursor.skip);
    return refused | try_to_add(lanes, cursor, parameters);
}

// Some lines, each in as many neighbouring lanes as the others.
typedef struct {
    Lanes lanes;
    vmask lost;
} Packed;

// The lines of both, each in half as many lanes.
INLINE Packed pack_together(const Packed *first, const Packed *second) {
    Packed even, odd;
#define DEAL(type, path, value)                                                   \
    even.lanes.path = (VECTOR(type))(first->lanes.path.even, second->lanes.path.even); \
    odd.lanes.path = (VECTOR(type))(first->lanes.path.odd, second->lanes.path.odd);
    FOR_VECTORS(DEAL)
    even.lost = join(&even.lanes, &odd.lanes) | (vmask)(first->lost.even, second->lost.even) |
                (vmask)(first->lost.odd, second->lost.odd);
    return even;
}

// Fills `lanes` with `count` lines from a column of the task on. Returns those that are lost.
INLINE vmask join_lines(Lanes *lanes, Cursor cursor, const Layout *layout, Task task, Offsets corner,
                        int column, int count, const Parameters *parameters) {
    Packed each[LANES];
    cursor.step = layout->row.stride;
    FOR_OPERANDS(MAKE_DENSE)  // the host has seen to that
#pragma nounroll
    for (int line = 0; line < LANES; line++) {
        Packed one;
        start_lanes(&one.lanes);
        one.lost = NO_LANE;
        for (long tile = task.first_tile; line < count && tile < task.end_tile; tile++) {
            Offsets start = tile == task.first_tile ? corner : tile_corner(layout, tile);
            cursor.at = advance(start, layout->lane.stride, column + line);
            one.lost |= run_along(&one.lanes, cursor, layout->row.extent, parameters);
        }
        each[line] = one;
    }
    // The results of each stage go to the front, behind the pairs that are still to be read.
#pragma nounroll
    for (int pairs = LANES / 2; pairs > 0; pairs /= 2)
        for (int i = 0; i < pairs; i++) each[i] = pack_together(each + 2 * i, each + 2 * i + 1);
    *lanes = each[0].lanes;
    return each[0].lost;
}
#endif
