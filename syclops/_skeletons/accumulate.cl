// An operation for reduce, scan, segments or scatter is a term, accumulators and a finish.
//
// The operation defines
//     Terms terms(Cursor, const Parameters *)                     one Term for each accumulator
//     out_uint finish(OWN State *, const Parameters *, int *fault)     if it has a result
// With HAS_SHORTCUT it finishes ordinary lanes without a State:
//     out_vbits shortcut(const Lanes *, const Parameters *, vmask *settled)
// With HAS_HARD_LANES it leaves the lanes in Terms.hard out of its terms, and adds them itself:
//     void add_hard(OWN State *, Cursor, vmask, const Parameters *)
// With HAS_BLOCKS a CPU offers it many gapless vectors at a time. It returns a bit for each that it
// did not take, and those are visited as usual:
//     ulong add_block(OWN State *, Cursor, int vectors, const Parameters *)
// With HAS_EARLY_END a reduction skips elements once
//     bool is_decided(const Lanes *)
//
// An accumulator has Lanes, which are fast and follow LANES lines at once, and a State, which
// follows one line and can hold anything. No result depends on the order of the terms.
//     vmask add(Lanes *, Term)
//         Returns the lanes whose terms it refused. It leaves those lanes unchanged.
//     vmask add_anyway(Lanes *, Term)
//         With KEEPS_ESTIMATES: as `add`, but the refused lanes go on as estimates, with a slack.
//         With IS_ROUGH too, it and `join` may refuse every lane, to be quick.
//     void spill(OWN State *, Term, vmask)
//         Adds the terms that `add` refused to the State.
//     void start(OWN State *)
//     void drain(OWN State *, const Lanes *, int lane)
//         Adds what one lane holds to the State.
//     void merge(OWN State *, global const State *)
//     vmask join(Lanes *, const Lanes *)
//         Adds other Lanes, lane by lane. Returns the lanes that could not hold the total.
//     bool resume(Lanes *, OWN State *)
//         Puts a State in every lane, and tells whether it fitted.
//     void scatter(global State *, vlong words, Term, vmask, int pass)
//         Adds each lane's term to the State that lies so many words further on.
#ifndef ACCUMULATE_CL
#define ACCUMULATE_CL
#include "accumulators.h"
#include "operation.h"
#include "_skeletons/lanes.cl"

#if CPU_SHAPE && !SCATTERS
#define DECLARE_STATES(name, count) State name[count]
#else
#define DECLARE_STATES(name, count) \
    global State *name = BUFFER(State, own) + get_global_id(0) * (count)
#endif

#ifdef HAS_HARD_LANES
#define HARD_LANES(terms) (terms).hard
#else
#define HARD_LANES(terms) NO_LANE
#define add_hard(state, cursor, lanes, parameters)
#endif

#if defined(out_BITS) && !defined(HAS_SHORTCUT)
INLINE out_vbits shortcut(const Lanes *lanes, const Parameters *parameters, vmask *settled) {
    *settled = NO_LANE;
    return 0;
}
#endif

OUTLINE void start(OWN State *state) {
#define START(name) name##_start(&state->name);
    FOR_ACCUMULATORS(START)
}

OUTLINE void merge(OWN State *state, global const State *other) {
#define MERGE(name) name##_merge(&state->name, &other->name);
    FOR_ACCUMULATORS(MERGE)
}

// Takes a copy, which leaves the caller's Lanes in registers.
OUTLINE void drain(OWN State *state, Lanes lanes, int first, int end) {
#define DRAIN(name) name##_drain(&state->name, &lanes.name, lane);
    for (int lane = first; lane < end; lane++) { FOR_ACCUMULATORS(DRAIN) }
}

// Returns the lanes that some accumulator refused, which are at best estimates from then on.
INLINE vmask try_to_add(Lanes *lanes, Cursor cursor, const Parameters *parameters) {
    Terms all = terms(cursor, parameters);
#if KEEPS_ESTIMATES
#define TRY(name) | name##_add_anyway(&lanes->name, all.name)
#else
#define TRY(name) | name##_add(&lanes->name, all.name)
#endif
    return HARD_LANES(all) FOR_ACCUMULATORS(TRY);
}

// For lanes that all belong to one line. That line's State takes any terms that the lanes refuse.
// Returns whether there were any.
INLINE bool add_or_spill(Lanes *lanes, OWN State *state, Cursor cursor,
                         const Parameters *parameters) {
#ifdef HAS_EARLY_END
    if (RARELY(is_decided(lanes))) return false;
#endif
    Terms all = terms(cursor, parameters);
    bool spilled = false;
// A term is copied out for the call, or all of them would have to live in memory.
#define ADD_OR_SPILL(name)                                       \
    vmask refused_##name = name##_add(&lanes->name, all.name);   \
    if (RARELY(ANY(refused_##name))) {                           \
        name##_Term alone = all.name;                            \
        name##_spill(&state->name, alone, refused_##name);       \
        spilled = true;                                          \
    }
    FOR_ACCUMULATORS(ADD_OR_SPILL)
    if (RARELY(ANY(HARD_LANES(all)))) {
        add_hard(state, cursor, HARD_LANES(all), parameters);
        spilled = true;
    }
    return spilled;
}

// Adds `length` elements, from the cursor on, to a State.
OUTLINE void add_run(OWN State *state, Cursor cursor, long length, const Parameters *parameters) {
    Lanes lanes;
    start_lanes(&lanes);
    for (; length > 0; length -= LANES) {
        cursor.count = min(length, (long)LANES);
        add_or_spill(&lanes, state, cursor, parameters);
        cursor.at = advance(cursor.at, cursor.step, LANES);
    }
    drain(state, lanes, 0, LANES);
}

#if defined(out_BITS) && !defined(NEVER_FINISHES)
OUTLINE out_uint finish_at(OWN State *state, const Parameters *parameters, long position,
                           Faults *faults) {
    int fault = FAULT_NONE;
    out_uint result = finish(state, parameters, &fault);
    note_fault(faults, position, fault);
    return result;
}
#endif

// Stores a line's result in its slot of `target`, or its State if that is to be kept.
INLINE void deliver(OWN State *state, const Parameters *parameters, bool keep, global uchar *target,
                    long slot, Faults *faults) {
    if (keep) ((global State *)target)[slot] = *state;
#if defined(out_BITS) && !defined(NEVER_FINISHES)
    else ((global out_uint *)target)[slot] = finish_at(state, parameters, slot, faults);
#endif
}

#ifdef HAS_SHORTCUT
// Stores the first `count` results, `step` slots apart.
INLINE void store_lanes(global out_uint *first, long step, int count, out_vbits results) {
    if (CPU_SHAPE && count == LANES && step == 1) {
        VECTOR(vstore)(results, 0, first);
        return;
    }
    UNPACK(out_uint, each, results);
    for (int lane = 0; lane < count; lane++) first[lane * step] = each[lane];
}

// The result of a line that lies wholly in these lanes, if the shortcut settles it.
INLINE bool finish_lanes(Lanes lanes, const Parameters *parameters, global out_uint *result) {
    vmask spoiled = join_earlier_lanes(&lanes);
    vmask settled;
    *result = LAST_LANE(shortcut(&lanes, parameters, &settled));
    return LAST_LANE(settled) && !ANY(spoiled);
}
#endif
#endif
