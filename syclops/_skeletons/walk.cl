// The walk over one tile. On a CPU a team is one work-item, which runs through its own block of
// memory. On a GPU it is many, and neighbours take neighbouring vectors.
//
// The skeleton defines struct Work and visit(), which gets each vector's column in the tile.
#ifndef WALK_CL
#define WALK_CL
#include "_skeletons/layout.cl"
#include "types.h"

struct Work;
INLINE void visit(struct Work *work, Cursor cursor, long column);
INLINE ulong visit_block(struct Work *work, Cursor cursor, int elements);

// Following a line for a band of rows keeps its running values in registers that long.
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

INLINE void walk_tile(struct Work *work, Cursor cursor, const Layout *layout, Offsets corner) {
    long rows = min(layout->tile_rows, layout->row.extent - corner.row);
    long columns = min(layout->tile_columns, layout->lane.extent - corner.column);
    int member = team_member(layout), team_columns = CPU_SHAPE ? 1 : layout->team_columns;

    long first_row = member >> (31 - clz(team_columns));
    for (long row = first_row; row < rows; row += layout->team_rows * BAND) {
        int band = min(rows - row, (long)BAND);
        long column = (member & (team_columns - 1)) * LANES;
        cursor.step = layout->lane.stride;
        cursor.at = advance(advance(corner, layout->row.stride, row), cursor.step, column);
#ifdef HAS_BLOCKS
        while (column < columns) {
            int span = min(columns - column, (long)BLOCK_VECTORS * LANES);
            for (ulong left = visit_block(work, cursor, span); left; left &= left - 1) {
                Cursor one = cursor;
                int skipped = (63 - clz(left & -left)) * LANES;
                one.at = advance(cursor.at, cursor.step, skipped);
                one.count = min(span - skipped, LANES);
                visit(work, one, column + skipped);
            }
            column += span;
            cursor.at = advance(cursor.at, cursor.step, span);
        }
#else
#if CPU_SHAPE
        if (true FOR_OPERANDS(AND_IS_DENSE)) {
            FOR_OPERANDS(MAKE_DENSE)
            cursor.count = LANES;
            for (; column + LANES <= columns; column += LANES) {
                visit_band(work, cursor, column, layout->row.stride, band);
                cursor.at = advance(cursor.at, cursor.step, LANES);
            }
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
