// A tile's products in float64: plainly, and then with their rounding errors if need be.
// docs/proofs.md, "Matrix products".
#include "_skeletons/tile.cl"
#if REAL_BITS == 64

#define PANELS (SIDE / LANES)
// LANES rows of x or columns of y, each in a lane, and what is known of their elements so far.
typedef struct {
    vreal terms[DEPTH];
    vreal norm;  // at first the sum of squares
    vreal unit;  // each element is a multiple of a power of two that is at least this
    vreal span;  // the norm over the unit
} Panel;

// The sums are indexed by the column's panel, and then by the row. Their lanes are the columns.
typedef struct {
    Panel rows[PANELS], columns[PANELS];
    vreal plain[PANELS][SIDE], high[PANELS][SIDE], low[PANELS][SIDE];
} Room;

#define OF_LANE(vector, lane) (((ROOM real *)&(vector))[lane])
#define OF_ROW(room, field, i) OF_LANE((room)->rows[(i) / LANES].field, (i) % LANES)

// Brings a panel's norm and unit up to date with the terms that have just been packed.
INLINE void note_terms(ROOM Panel *panel, int count) {
    vreal squares = 0;
    vreal unit = panel->unit;
    for (int k = 0; k < count; k++) {
        vreal size = fabs(panel->terms[k]);
        // bits & (bits - 1) clears the lowest set bit, so the difference is what that bit is worth.
        // For a power of two it clears a bit of the exponent, and the difference is at most `size`.
        vulong bits = AS(ulong, size);
        vreal last_bit = size - AS(real, bits & (bits - 1));
        squares = fma(size, size, squares);
        unit = (last_bit < unit) & (size != 0) ? last_bit : unit;
    }
    panel->norm += squares;
    panel->unit = unit;
}

// Defines x_pack or y_pack, which copies `count` terms of each line, from `first` on, into panels
// of reals. An integer that a real cannot hold becomes an infinity, which settles nothing.
//
// If each line's terms are neighbours in memory, a CPU `turns` them: it fills one panel at a time,
// by transposing squares. Otherwise all the panels are filled together, LANES terms at a time.
#define PACKER(name)                                                                              \
    INLINE vreal name##_term(name##_vbits bits) {                                                 \
        return SELECT(long, name##_fits_real(bits), name##_real_value(bits), (vreal)INFINITY);    \
    }                                                                                             \
    OUTLINE void name##_pack(ROOM Panel *panels, Cursor cursor, Axis lines, Axis depth,           \
                             long first, int count, bool is_new) {                                \
        bool turns = CPU_SHAPE && depth.stride.name == name##_BITS / 8 &&                         \
                     lines.stride.name != depth.stride.name;                                      \
        for (int start = 0; start < count; start += turns ? DEPTH : LANES) {                      \
            for (int line = 0; line < lines.extent; line += LANES) {                              \
                ROOM vreal *terms = panels[line / LANES].terms;                                   \
                Cursor across = along(cursor, lines, line);                                       \
                int k = start;                                                                    \
                for (; turns && k + LANES <= count; k += LANES) {                                 \
                    name##_vbits square[LANES];                                                   \
                    Offsets skipped = advance(origin(), depth.stride, first + k);                 \
                    name##_load_square(across, skipped, square);                                  \
                    _Pragma("unroll") for (int i = 0; i < LANES; i++)                             \
                        terms[k + i] = name##_term(square[i]);                                    \
                }                                                                                 \
                across.at = advance(across.at, depth.stride, first + k);                          \
                for (; k < (turns ? count : min(count, start + LANES)); k++) {                    \
                    terms[k] = name##_term(name##_load(across));                                  \
                    across.at.name += depth.stride.name;                                          \
                }                                                                                 \
            }                                                                                     \
        }                                                                                         \
        for (int p = 0; is_new && p * LANES < lines.extent; p++) note_terms(panels + p, count);   \
    }
PACKER(x)
PACKER(y)

// The inner loops hold the sums of HELD_ROWS rows and HELD_COLUMNS columns in registers. A Held is
// one row of those, and HELD is the part of a vector that starts at a column.
typedef PASTE(real, HELD_COLUMNS) Held;
#define EACH_HELD(rows) _Pragma("unroll") for (int i = 0; i < (rows); i++)
#define HELD(vector, column) (*(ROOM Held *)&OF_LANE(vector, (column) % LANES))

// Adding -0.0 changes nothing, so sums start from it.
INLINE void multiply(ROOM Room *room, int row, int column, int count, bool is_first) {
    ROOM const vreal *a = room->rows[row / LANES].terms, *b = room->columns[column / LANES].terms;
    Held sums[HELD_ROWS];
    EACH_HELD(HELD_ROWS) sums[i] = -0.0;
#pragma unroll 2
    for (int k = 0; k < count; k++) {
        Held terms = HELD(b[k], column);
        EACH_HELD(HELD_ROWS) sums[i] = fma((Held)OF_LANE(a[k], row % LANES + i), terms, sums[i]);
    }
    ROOM vreal *totals = room->plain[column / LANES] + row;
    EACH_HELD(HELD_ROWS)
        HELD(totals[i], column) = is_first ? sums[i] : HELD(totals[i], column) + sums[i];
}

// Each sum starts from an offset that is four times as large as its products can add up to. It then
// stays within a factor of two of that, so the difference between two successive sums is exact, and
// a second fma gives what the step rounded off.
#define OFFSET(row_norm, column_norm) (4 * ((row_norm) * (column_norm)))

INLINE void multiply_with_errors(ROOM Room *room, int row, int column, int count, bool is_first) {
    ROOM const vreal *a = room->rows[row / LANES].terms, *b = room->columns[column / LANES].terms;
    ROOM vreal *high = room->high[column / LANES] + row;
    ROOM vreal *low = room->low[column / LANES] + row;
    Held sums[HELD_ROWS / 2], errors[HELD_ROWS / 2];
    Held norms = HELD(room->columns[column / LANES].norm, column);
    EACH_HELD(HELD_ROWS / 2) {
        sums[i] = is_first ? OFFSET(OF_ROW(room, norm, row + i), norms) : HELD(high[i], column);
        errors[i] = 0;
    }
    for (int k = 0; k < count; k++) {
        Held terms = HELD(b[k], column);
        EACH_HELD(HELD_ROWS / 2) {
            Held factor = OF_LANE(a[k], row % LANES + i);
            Held sum = fma(factor, terms, sums[i]);
            errors[i] += fma(factor, terms, sums[i] - sum);
            sums[i] = sum;
        }
    }
    EACH_HELD(HELD_ROWS / 2) {
        HELD(high[i], column) = sums[i];
        HELD(low[i], column) = is_first ? errors[i] : HELD(low[i], column) + errors[i];
    }
}

// Without errors it fills `plain`, and the panels' norms, units and spans. With errors it fills
// `high` and `low`, for which it needs the norms from a call without.
OUTLINE void sum_products(const Tile *tile, ROOM Room *room, bool with_errors) {
    int rows = tile->row.extent, columns = tile->column.extent;
    for (int p = 0; !with_errors && p * LANES < max(rows, columns); p++) {
        // This is more than the squares can lose to underflow.
        room->rows[p].norm = room->columns[p].norm = 0x1p-900;
        room->rows[p].unit = room->columns[p].unit = INFINITY;
    }
    for (long first = 0; first < tile->depth.extent; first += DEPTH) {
        int count = min(tile->depth.extent - first, (long)DEPTH);
        x_pack(room->rows, tile->corner, tile->row, tile->depth, first, count, !with_errors);
        y_pack(room->columns, tile->corner, tile->column, tile->depth, first, count, !with_errors);
        for (int column = 0; column < (columns + LANES - 1) / LANES * LANES;
             column += HELD_COLUMNS) {
            for (int row = 0; !with_errors && row < rows; row += HELD_ROWS)
                multiply(room, row, column, count, first == 0);
            for (int row = 0; with_errors && row < rows; row += HELD_ROWS / 2)
                multiply_with_errors(room, row, column, count, first == 0);
        }
    }
    for (int p = 0; !with_errors && p * LANES < max(rows, columns); p++) {
        room->rows[p].norm = sqrt(room->rows[p].norm);
        room->columns[p].norm = sqrt(room->columns[p].norm);
        room->rows[p].span = room->rows[p].norm / room->rows[p].unit;
        room->columns[p].span = room->columns[p].norm / room->columns[p].unit;
    }
}
#endif
