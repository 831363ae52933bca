// The segments skeleton: out[s] comes from x[offsets[s]:offsets[s + 1]]. It needs a shortcut.
//
// The work is laid out as a path, with one step for each element and one for each segment's end.
// So element i of segment s is step i + s. Each work-item takes an equal share of the steps, and
// neither one huge segment nor a million empty ones falls to a single work-item.
//
// A share may hold only a part of its first segment and of its last. The work-item leaves the
// States of those parts in `ends`, and a second, `joining` launch merges them.
// With HAS_ROWS an element is a row. Its columns are cut into bands, each with a path of its own.
// With HAS_ORDER too, element i is row order[i].
// Bad offsets give meaningless results, but no stray access and no extra work.
#include "_skeletons/accumulate.cl"

// The most elements that Lanes take before they are drained. Like MAX_SPAN in lines.py, this keeps
// the accumulators' lanes from overflowing.
#define LONGEST_RUN (1 << 16)
// A work-item's two States in `ends`, for each column. HEAD is its part of a segment that began in
// an earlier share and ends in this one. TAIL is its part of one that goes on into the next share.
enum { HEAD, TAIL };

// An unsigned offset that does not fit a long comes out negative.
INLINE long offset_at(Cursor cursor, const Job *job, long segment) {
    cursor.at = advance(origin(), job->stride, segment);
    cursor.step.offsets = 0;
    cursor.count = 1;
    return (offsets_int)offsets_load(cursor).s0;
}

INLINE long bounded_offset(Cursor cursor, const Job *job, long segment) {
    return clamp(offset_at(cursor, job, segment), 0L, job->length);
}

// Notes a fault for each bad offset in this work-item's share of them. The positions of these
// faults are negative, so that they come before any fault of a result.
INLINE void check_offsets(Cursor cursor, const Job *job, long item, Faults *faults) {
    long share = job->segments / job->shares + 1;
    long first = item * share;
    for (long i = first; i < min(first + share, job->segments + 1); i++) {
        long offset = offset_at(cursor, job, i);
        long previous = i != 0 ? offset_at(cursor, job, i - 1) : 0;
        if (offset < max(previous, 0L) || offset > job->length)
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

// The cursor stands at the top of a column.
INLINE void gather(OWN State *state, Cursor cursor, const Parameters *parameters, long at,
                   long end) {
    start(state);
    Offsets top = cursor.at;
    for (; at < end; at += LONGEST_RUN) {
        cursor.at = advance(top, cursor.step, at);
        add_run(state, cursor, min(end - at, (long)LONGEST_RUN), parameters);
    }
}

// As `gather`, for rows that do not follow each other.
OUTLINE void gather_in_order(OWN State *state, Cursor cursor, const Parameters *parameters,
                             global const long *order, long at, long end) {
    start(state);
    Offsets top = cursor.at;
    cursor.count = 1;
    while (at < end) {
        Lanes lanes;
        start_lanes(&lanes);
        for (long stop = min(at + LONGEST_RUN, end); at < stop; at++) {
            cursor.at = advance(top, cursor.step, order[at]);
            add_or_spill(&lanes, state, cursor, parameters);
        }
        drain(state, lanes, 0, 1);
    }
}

// Where the results or the States of some columns go.
typedef struct {
    global uchar *target;
    long slot;
    bool keep;
} Place;

// Each lane follows a column. The cursor stands at the top of the first.
INLINE void take_columns(OWN State *state, Cursor cursor, const Arguments *arguments,
                         global const long *order, long at, long end, Place place, Faults *faults) {
    const Job *job = &arguments->job;
    Parameters parameters = arguments->parameters;
    Offsets top = cursor.at;
    Lanes lanes;
    start_lanes(&lanes);
    // This is MAX_SPAN of lines.py.
    bool is_too_long = end - at > 1 << 26;
    vmask lost = is_too_long ? EVERY_LANE : NO_LANE, settled = NO_LANE;
    cursor.step = job->across;
    for (long row = at; row < end && !is_too_long; row++) {
        cursor.at = advance(top, job->stride, HAS_ORDER ? order[row] : row);
        lost |= try_to_add(&lanes, cursor, &parameters);
    }
    if (!place.keep) {
        store_lanes((global out_uint *)place.target + place.slot, 1, cursor.count,
                    shortcut(&lanes, &parameters, &settled));
        settled &= ~lost;
        if (ALL(settled)) return;
    }
    cursor.step = job->stride;
    for (int lane = 0; lane < cursor.count; lane++) {
        if (LANE(int, settled, lane)) continue;
        if (LANE(int, lost, lane)) {
            cursor.at = advance(top, job->across, lane);
            if (HAS_ORDER) gather_in_order(state, cursor, &arguments->parameters, order, at, end);
            else gather(state, cursor, &arguments->parameters, at, end);
        } else {
            start(state);
            drain(state, lanes, lane, lane + 1);
        }
        deliver(state, &arguments->parameters, place.keep, place.target, place.slot + lane, faults);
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

    long item = job->first_item + get_global_id(0);
    long band = HAS_ROWS ? item / job->shares : 0, share = item - band * job->shares;
    long first_column = band * job->width;
    int width = HAS_ROWS ? min(job->width, job->columns - first_column) : 1;
    long first_step = share * job->share;
    long end_step = first_step + job->share;
    long segment = item < job->end_item ? segments_before(cursor, job, first_step) : job->segments;
    long at = max(first_step - segment, bounded_offset(cursor, job, segment));
    if (!job->joining && item < job->end_item && band == 0)
        check_offsets(cursor, job, share, &faults);
    for (; segment < job->segments && at + segment < end_step; segment++) {
        long start_step = bounded_offset(cursor, job, segment) + segment;
        long end = bounded_offset(cursor, job, segment + 1);
        bool starts_here = start_step >= first_step;
        bool ends_here = end + segment < end_step;
        Place place = {BUFFER(uchar, target), segment * job->columns + first_column, false};
        if (job->joining) {
            // The work-item in whose share a segment ends merges all the parts of it.
            if (starts_here || !ends_here) break;
            for (int column = 0; column < width; column++) {
                start(state);
                merge(state, ends + (2 * item + HEAD) * job->width + column);
                for (long other = item - share + start_step / job->share; other < item; other++)
                    merge(state, ends + (2 * other + TAIL) * job->width + column);
                deliver(state, &arguments.parameters, false, place.target, place.slot + column,
                        &faults);
            }
            break;
        }
        end = max(at, min(end, end_step - segment));
        if (!(starts_here && ends_here)) {
            if (job->shares == 1) continue;  // only bad offsets come here, and `ends` is empty
            place.target = (global uchar *)ends;
            place.slot = (2 * item + (ends_here ? HEAD : TAIL)) * job->width;
            place.keep = true;
        }
#if HAS_ROWS
        for (int column = 0; column < width; column += LANES) {
            cursor.at = advance(origin(), job->across, first_column + column);
            cursor.count = min(width - column, LANES);
            take_columns(state, cursor, &arguments, BUFFER(long, order), at, end, place, &faults);
            place.slot += LANES;
        }
#else
        global out_uint *result = BUFFER(out_uint, target) + segment;
        if (place.keep || !finish_in_lanes(cursor, job, &parameters, at, end, result)) {
            cursor.at = origin();
            gather(state, cursor, &arguments.parameters, at, end);
            deliver(state, &arguments.parameters, place.keep, place.target, place.slot, &faults);
        }
#endif
        at = end;
    }
    SIGN_RECEIPT(faults);
}
