// Lowers table[s] to the lowest key of x[offsets[s]:offsets[s + 1]], and checks the offsets.
//
// Each team takes an equal share of a path that steps over every element and every segment's end,
// so neither one huge segment nor a million empty ones falls to a single team. Bad offsets give
// a meaningless table, but no stray access and no extra work.

typedef struct {
    Header header;
    Offsets origin, stride;
    long length, segments, share, team;
    long table_offset;
    Parameters parameters;
} Job;

// Negative if it does not fit a long.
INLINE long offset_at(Cursor cursor, const Job *job, long segment) {
    cursor.at = advance(job->origin, job->stride, segment);
    cursor.step.offsets = 0;
    cursor.count = 1;
    return (offsets_int)offsets_load(cursor).s0;
}

INLINE long bounded_offset(Cursor cursor, const Job *job, long segment) {
    return clamp(offset_at(cursor, job, segment), 0L, job->length);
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

INLINE key lowest_between(Cursor cursor, const Job *job, const Parameters *parameters, long start,
                          long end) {
    vkey keys = NOTHING;
    cursor.step = job->stride;
    long team = CPU_SHAPE ? 1 : job->team;
    for (long at = start + (get_global_id(0) & (team - 1)) * LANES; at < end; at += team * LANES) {
        // The last vector overlaps the one before it, which a minimum does not mind.
        cursor.count = min(end - start, (long)LANES);
        cursor.at = advance(job->origin, job->stride, min(at, end - cursor.count));
        keys = min(keys, load_keys(cursor, parameters));
    }
    return lowest_key(keys);
}

KERNEL segments(FOR_OPERANDS(POINTER_PARAMETER) global uchar *table, global uchar *receipt,
                const Job job) {
    DECLARE_CURSOR(0);
    Parameters parameters = job.parameters;

    Faults faults = NO_FAULTS;
    long block = job.segments / get_global_size(0) + 1, first = get_global_id(0) * block;
    for (long i = first; i < min(first + block, job.segments + 1); i++) {
        long offset = offset_at(cursor, &job, i), floor = i ? offset_at(cursor, &job, i - 1) : 0;
        if (offset < max(floor, 0L) || offset > job.length) note_fault(&faults, i, OUT_OF_RANGE);
    }

    long steps = get_global_id(0) / job.team * job.share, last_step = steps + job.share;
    long segment = segments_before(cursor, &job, steps);
    long at = max(steps - segment, bounded_offset(cursor, &job, segment));
    for (; segment < job.segments && at + segment < last_step; segment++) {
        long end = min(bounded_offset(cursor, &job, segment + 1), last_step - segment);
        lower_entry(BUFFER(entry, table) + segment,
                    lowest_between(cursor, &job, &parameters, at, end));
        at = max(at, end);
    }
    sign_receipt(receipt, job.header, faults);
}
