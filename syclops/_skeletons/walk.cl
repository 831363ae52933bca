// The walk over one tile. On a CPU a team is one work-item, which runs through its own block of
// memory. On a GPU it is many, and neighbours take neighbouring vectors.
//
// The skeleton defines struct Work and visit(), which gets each vector's column in the tile.
#ifndef WALK_CL
#define WALK_CL
#include "_skeletons/layout.cl"
#include "types.h"

#ifndef OVERLAPS_TAILS
#define OVERLAPS_TAILS 0
#endif

struct Work;
INLINE void visit(struct Work *work, Cursor cursor, long column);
INLINE ulong visit_block(struct Work *work, Cursor cursor, int elements);

// ACROSS, a CPU goes down a band of rows before it moves to the next columns. The running values of
// those columns' lines can then stay in registers for the whole band.
#if CPU_SHAPE && ACROSS
#define BAND 8
#else
#define BAND 1
#endif

INLINE void visit_band(struct Work *work, Cursor cursor, long column, Offsets row_step, int rows) {
    int row = 0;
#pragma nounroll
    do {
        visit(work, cursor, column);
        cursor.at = advance(cursor.at, row_step, 1);
    } while (BAND > 1 && ++row < rows);
}

#ifdef HAS_OWN_TURN
INLINE void visit_turn(struct Work *work, Cursor cursor, long column);
#else
INLINE void visit_turn(struct Work *work, Cursor cursor, long column) {
#pragma unroll
    for (int nth = 0; nth < VECTORS_IN_A_TURN; nth++) {
        visit(work, cursor, column + nth * LANES);
        cursor.at = advance(cursor.at, cursor.step, LANES);
    }
}
#endif

INLINE void walk_tile(struct Work *work, Cursor cursor, const Layout *layout, Offsets corner) {
    long rows = min(layout->tile_rows, layout->row.extent - corner.row);
    long columns = min(layout->tile_columns, layout->lane.extent - corner.column);
    int member = team_member(layout);
    int team_columns = CPU_SHAPE ? 1 : layout->team_columns;

    // The members form a grid of team_columns, a power of two. A member's row in it is the quotient
    // of its number by that, and its column is the remainder.
    long first_row = member >> exponent_of(team_columns);
    for (long row = first_row; row < rows; row += layout->team_rows * BAND) {
        int band = min(rows - row, (long)BAND);
        long column = (member & (team_columns - 1)) * LANES;
        cursor.step = layout->lane.stride;
        cursor.at = advance(advance(corner, layout->row.stride, row), cursor.step, column);
#ifdef HAS_BLOCKS
        while (column < columns) {
            int length = min(columns - column, (long)BLOCK_VECTORS * LANES);
            // `left` has a bit for each vector that the block did not take. Each turn of the loop
            // visits the vector of the lowest bit, and then clears that bit.
            for (ulong left = visit_block(work, cursor, length); left; left &= left - 1) {
                Cursor leftover = cursor;
                int skipped = trailing_zeros(left) * LANES;
                leftover.at = advance(cursor.at, cursor.step, skipped);
                leftover.count = min(length - skipped, LANES);
                visit(work, leftover, column + skipped);
            }
            column += length;
            cursor.at = advance(cursor.at, cursor.step, length);
        }
#else
#if CPU_SHAPE
        if (true FOR_OPERANDS(AND_IS_DENSE)) {
            FOR_OPERANDS(MAKE_DENSE)
            cursor.count = LANES;
            int turn = VECTORS_IN_A_TURN * LANES;
            for (; turn > LANES && column + turn <= columns; column += turn) {
                visit_turn(work, cursor, column);
                cursor.at = advance(cursor.at, cursor.step, turn);
            }
            for (; column + LANES <= columns; column += LANES) {
                visit_band(work, cursor, column, layout->row.stride, band);
                cursor.at = advance(cursor.at, cursor.step, LANES);
            }
#if OVERLAPS_TAILS
            // A whole vector that ends with the row is loaded much faster than a part of one.
            if (column < columns && columns > LANES) {
                Cursor last = cursor;
                last.skip = column + LANES - columns;
                last.at = advance(cursor.at, cursor.step, -last.skip);
                visit(work, last, columns - LANES);
                continue;
            }
#endif
        }
#endif
        for (; column < columns; column += team_columns * LANES) {
            cursor.count = min(columns - column, (long)LANES);
            visit_band(work, cursor, column, layout->row.stride, band);
            cursor.at = advance(cursor.at, cursor.step, team_columns * LANES);
        }
#endif
    }
}

// Visits this team's share of all the tiles.
INLINE void sweep(struct Work *work, Cursor cursor, const Layout *layout, long tile_count,
                  long tiles_per_team, long first_position) {
    long first = team_number(layout) * tiles_per_team;
    for (long tile = first; tile < min(first + tiles_per_team, tile_count); tile++) {
        Offsets corner = tile_corner(layout, tile);
        corner.position += first_position;
        walk_tile(work, cursor, layout, corner);
    }
}
#endif
