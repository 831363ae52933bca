// One pass of a radix selection, for reduce.cl. For each search, it counts the next 12 bits of
// the keys that start with the search's prefix.
#include "sizes.cl"

typedef struct {
    long shift, absolute_count, count;
    long prefixes[MAX_SEARCHES];  // those of absolute differences come first
} Parameters;

// The table is the whole result.
typedef int Lanes;
typedef struct { long unused; } State;

#define NO_KEY ULONG_MAX

OUTLINE vulong with_hard_lanes(vulong keys, x_vbits x, y_vbits y, vmask hard, bool relative) {
    UNPACK(ulong, each, keys);
    for (int lane = 0; lane < LANES; lane++) {
        if (!LANE(int, hard, lane)) continue;
        Number e = y_number(LANE(y_uint, y, lane));
        ulong key = size_key(absolute_difference(x_number(LANE(x_uint, x, lane)), e));
        each[lane] = !relative ? key : e.digits ? relative_key(key, e) : NO_KEY;
    }
    return VLOAD(each);
}

INLINE void count_digits(global uchar *table, vulong keys, const Parameters *parameters, int first,
                         int end) {
    vint prefixes = CONVERT(int, keys >> (int)(parameters->shift + 12));
    vint starts = -1;
    for (int i = first; i < end; i++)
        starts = prefixes == (int)parameters->prefixes[i] ? (vint)(i * BINS) : starts;
    if (!ANY(starts >= 0)) return;
    // A CPU counts the other lanes too, each in a bin after the digits, to save a branch.
    vint digits = CONVERT(int, keys >> (int)parameters->shift) & 4095;
    UNPACK(int, bins, starts >= 0 ? starts + digits : CPU_SHAPE ? 4096 + LANE_NUMBERS : starts);
#pragma unroll
    for (int lane = 0; lane < LANES; lane++)
        if (CPU_SHAPE || bins[lane] >= 0) count_in(table, bins[lane]);
}

INLINE void add(Lanes *lanes, Cursor cursor, const Parameters *parameters, State *state) {
    x_vbits x = x_load(cursor);
    y_vbits y = y_load(cursor);
    vmask finite = present_lanes(cursor) & x_is_finite(x) & y_is_finite(y);
    Sizes s = measure(x, y, finite);
    vulong absolute = SELECT(long, s.ordinary, s.size_keys, (vulong)NO_KEY);
    vulong relative = SELECT(long, s.has_reference, s.relative_keys, (vulong)NO_KEY);
    if (RARELY(ANY(finite & ~s.ordinary))) {
        absolute = with_hard_lanes(absolute, x, y, finite & ~s.ordinary, false);
        relative = with_hard_lanes(relative, x, y, finite & ~s.ordinary, true);
    }

    count_digits(cursor.table, absolute, parameters, 0, parameters->absolute_count);
    count_digits(cursor.table, relative, parameters, parameters->absolute_count, parameters->count);
}

INLINE void start_lanes(Lanes *lanes) { *lanes = 0; }
INLINE void start(State *state) { state->unused = 0; }
INLINE void drain(State *state, const Lanes *lanes, int lane) {}
INLINE void merge(State *state, global const State *other) {}
