// One pass of a radix selection, for reduce.cl. For each search, it counts the next 12 bits of
// the keys that start with the search's prefix.
#include "sizes.cl"

typedef struct {
    long relative;  // which difference it looks at
    ulong prefix;
} Search;

typedef struct {
    long shift, count;
    Search searches[MAX_SEARCHES];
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

INLINE void add(Lanes *lanes, Cursor cursor, const Parameters *parameters, State *state) {
    x_vbits x = x_load(cursor);
    y_vbits y = y_load(cursor);
    vmask finite = present_lanes(cursor) & x_is_finite(x) & y_is_finite(y);
    Sizes s = measure(x, y, finite);
    vulong absolute = SELECT(long, s.ordinary, s.size_keys, (vulong)NO_KEY);
    vulong relative = SELECT(long, s.has_reference, s.relative_keys, (vulong)NO_KEY);
    if (any(finite & ~s.ordinary)) {
        absolute = with_hard_lanes(absolute, x, y, finite & ~s.ordinary, false);
        relative = with_hard_lanes(relative, x, y, finite & ~s.ordinary, true);
    }

    for (int i = 0; i < parameters->count; i++) {
        vulong keys = (parameters->searches[i].relative ? relative : absolute) >> (int)parameters->shift;
        vmask found = MASK(keys >> 12 == parameters->searches[i].prefix);
        if (!any(found)) continue;
        // A CPU counts the other lanes too, each in a bin after the digits, to save a branch.
        UNPACK(int, bins, found ? CONVERT(int, keys & 4095) : 4096 + LANE_NUMBERS);
#pragma unroll
        for (int lane = 0; lane < LANES; lane++)
            if (CPU_SHAPE || bins[lane] < 4096) count_in(cursor.table, i * BINS + bins[lane]);
    }
}

INLINE void start_lanes(Lanes *lanes) { *lanes = 0; }
INLINE void start(State *state) { state->unused = 0; }
INLINE void drain(State *state, const Lanes *lanes, int lane) {}
INLINE void merge(State *state, global const State *other) {}
