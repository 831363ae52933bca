// The walk over one tile. On a CPU a team is one work-item, which runs through its own block of
// memory. On a GPU it is many, and neighbours take neighbouring vectors.
//
// The including skeleton defines Work and visit(), which gets each vector's column in the tile.

INLINE void visit(Work *work, Cursor cursor, long column);

INLINE void walk_tile(Work *work, Cursor cursor, const Layout *layout, Offsets corner) {
    long rows = min(layout->tile_rows, layout->row.extent - corner.row);
    long columns = min(layout->tile_columns, layout->lane.extent - corner.column);
    int member = team_member(layout), team_columns = CPU_SHAPE ? 1 : layout->team_columns;

    for (long row = member >> (31 - clz(team_columns)); row < rows; row += layout->team_rows) {
        long column = (member & (team_columns - 1)) * LANES;
        cursor.step = layout->lane.stride;
        cursor.at = advance(advance(corner, layout->row.stride, row), cursor.step, column);
#if CPU_SHAPE
        // The same loop again for gapless operands, where constant steps remove every test.
#define AND_IS_DENSE(name) && cursor.step.name == name##_BITS / 8
#define MAKE_DENSE(name) cursor.step.name = name##_BITS / 8;
        if (true FOR_OPERANDS(AND_IS_DENSE)) {
            FOR_OPERANDS(MAKE_DENSE)
            cursor.count = LANES;
            for (; column + LANES <= columns; column += LANES) {
                visit(work, cursor, column);
                cursor.at = advance(cursor.at, cursor.step, LANES);
            }
        }
#endif
        for (; column < columns; column += team_columns * LANES) {
            cursor.count = min(columns - column, (long)LANES);
            visit(work, cursor, column);
            cursor.at = advance(cursor.at, cursor.step, team_columns * LANES);
        }
    }
}
