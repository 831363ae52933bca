// The segments skeleton: out[s] comes from x[offsets[s]:offsets[s + 1]]. It needs a shortcut.
//
// Each work-item takes an equal share of a path that steps over every element and every segment's
// end, so neither one huge segment nor a million empty ones falls to a single work-item. It leaves
// the States of the two segments that it only has a part of in `ends`, for a `joining` launch.
// Bad offsets give meaningless results, but no stray access and no extra work.
#include "_skeletons/accumulate.cl"

// A run that a State takes in one go. Accumulators count on this, as on MAX_SPAN.
#define LONGEST_RUN (1 << 16)
enum { HEAD, TAIL };

// Negative if it does not fit a long.
INLINE long offset_at(Cursor cursor, const Job *job, long segment) {
    cursor.at = advance(origin(), job->stride, segment);
    cursor.step.offsets = 0;
    cursor.count = 1;
    return (offsets_int)offsets_load(cursor).s0;
}

INLINE long bounded_offset(Cursor cursor, const Job *job, long segment) {
    return clamp(offset_at(cursor, job, segment), 0L, job->length);
}

// Their positions are negative, so that they come before any fault of a result.
INLINE void check_offsets(Cursor cursor, const Job *job, long item, Faults *faults) {
    long share = job->segments / job->items + 1, first = item * share;
    for (long i = first; i < min(first + share, job->segments + 1); i++) {
        long offset = offset_at(cursor, job, i), floor = i ? offset_at(cursor, job, i - 1) : 0;
        if (offset < max(floor, 0L) || offset > job->length)
            note_fault(faults, i - job->segments - 1, FAULT_BAD_INDEX);
    }
}

// The number of segments that end within so many steps of the path.
INLINE long segments_before(Cursor cursor, const Job *job, long steps) {
    long low = 0, high = job->segments;
    while (low < high) {
        long middle = low + (high - low) / 2;
        if (bounded_offset(cursor, job, middle + 1) + middle < steps) low = middle + 1;
        else high = middle;
    }
    return low;
}

INLINE bool finish_in_lanes(Cursor cursor, const Job *job, const Parameters *parameters, long at,
                            long end, global out_uint *result) {
    if (end < LANES || end - at > LONGEST_RUN) return false;
    Lanes lanes;
    start_lanes(&lanes);
    vmask refused = NO_LANE;
    cursor.count = LANES;
    for (; at + LANES <= end; at += LANES) {
        cursor.at = advance(origin(), cursor.step, at);
        refused |= try_to_add(&lanes, cursor, parameters);
    }
    // The last vector reaches back, so that it is a whole one too.
    cursor.at = advance(origin(), cursor.step, end - LANES);
    cursor.skip = LANES - (end - at);
    refused |= try_to_add(&lanes, cursor, parameters);
    return finish_lanes(lanes, parameters, result) && !ANY(refused);
}

INLINE void gather(OWN State *state, Cursor cursor, const Parameters *parameters, long at,
                   long end) {
    start(state);
    for (; at < end; at += LONGEST_RUN) {
        cursor.at = advance(origin(), cursor.step, at);
        add_run(state, cursor, min(end - at, (long)LONGEST_RUN), parameters);
    }
}

KERNEL(segments) {
    DECLARE_CURSOR;
    DECLARE_STATES(state, 1);
    const Job *job = &arguments.job;
    Parameters parameters = arguments.parameters;
    global State *ends = BUFFER(State, ends);
    Faults faults = NO_FAULTS;
    cursor.step = job->stride;

    long item = job->first_item + get_global_id(0), first_step = item * job->share,
         end_step = first_step + job->share;
    long segment = item < job->end_item ? segments_before(cursor, job, first_step) : job->segments;
    long at = max(first_step - segment, bounded_offset(cursor, job, segment));
    if (!job->joining && item < job->end_item) check_offsets(cursor, job, item, &faults);
    for (; segment < job->segments && at + segment < end_step; segment++) {
        long start_step = bounded_offset(cursor, job, segment) + segment;
        long end = bounded_offset(cursor, job, segment + 1);
        bool starts_here = start_step >= first_step, ends_here = end + segment < end_step;
        if (job->joining) {
            if (starts_here || !ends_here) break;
            start(state);
            merge(state, ends + 2 * item + HEAD);
            for (long other = start_step / job->share; other < item; other++)
                merge(state, ends + 2 * other + TAIL);
            deliver(state, &arguments.parameters, false, BUFFER(uchar, target), segment, &faults);
            break;
        }
        end = max(at, min(end, end_step - segment));
        bool is_whole = starts_here && ends_here;
        global out_uint *result = BUFFER(out_uint, target) + segment;
        if (!is_whole || !finish_in_lanes(cursor, job, &parameters, at, end, result)) {
            gather(state, cursor, &arguments.parameters, at, end);
            global uchar *target = is_whole ? BUFFER(uchar, target) : (global uchar *)ends;
            long slot = is_whole ? segment : 2 * item + (ends_here ? HEAD : TAIL);
            deliver(state, &arguments.parameters, !is_whole, target, slot, &faults);
        }
        at = end;
    }
    SIGN_RECEIPT(faults);
}
