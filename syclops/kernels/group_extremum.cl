// Lowers table[labels[i]] to the key of x[i], for reduce.cl. The State counts bad labels.
#include "key_table.cl"

typedef int Lanes;
typedef Faults State;

INLINE void start_lanes(Lanes *lanes) { *lanes = 0; }

INLINE void add(Lanes *lanes, Cursor cursor, const Parameters *parameters, State *state) {
    vulong labels = CONVERT(ulong, AS(labels_int, labels_load(cursor)));
    vmask bad = MASK(labels >= (ulong)parameters->groups);
    if (RARELY(ANY(bad))) {
        for (int lane = 0; lane < cursor.count; lane++)
            note_fault(state, LANE(long, lane_positions(cursor), lane),
                       LANE(int, bad, lane) ? OUT_OF_RANGE : NO_FAULT);
        return;
    }
    UNPACK(ulong, slots, labels);
    UNPACK(key, keys, load_keys(cursor, parameters));
#pragma unroll
    for (int lane = 0; lane < LANES; lane++)
        lower_entry((global entry *)cursor.table + slots[lane], keys[lane]);
}

INLINE void start(State *state) {
    state->first = LONG_MAX;
    state->count = 0;
}

INLINE void drain(State *state, const Lanes *lanes, int lane) {}

INLINE void merge(State *state, global const State *other) {
    state->first = min(state->first, other->first);
    state->count += other->count;
}
