// Merges every `fan_in` parts of each line into one, and delivers that.
//
// With `prefix` it replaces each part by the total of those before it instead. If a line has more
// than `fan_in` parts, `target` then holds what comes before each set of them.
#include "_skeletons/accumulate.cl"

KERNEL(merge_parts) {
    DECLARE_STATES(own, 2);
    OWN State *total = own;
    OWN State *total_before = own + 1;
    const Job job = arguments.job;
    Faults faults = NO_FAULTS;
    long sets_per_line = max((job.parts + job.fan_in - 1) / job.fan_in, 1L);
    long count = job.lines * sets_per_line;
    long share = (count + get_global_size(0) - 1) / get_global_size(0);
    long first = get_global_id(0) * share;
    for (long index = first; index < min(first + share, count); index++) {
        long line = index % job.lines;
        long part = index / job.lines * job.fan_in;
        start(total);
        if (job.prefix && job.parts > job.fan_in) merge(total, BUFFER(State, target) + index);
        for (long end = min(part + job.fan_in, job.parts); part < end; part++) {
            global State *state = BUFFER(State, states) + part * job.lines + line;
            if (job.prefix) *total_before = *total;
            merge(total, state);
            if (job.prefix) *state = *total_before;
        }
        if (!job.prefix)
            deliver(total, &arguments.parameters, job.keep, BUFFER(uchar, target),
                    job.first_slot + index, &faults);
    }
    SIGN_RECEIPT(faults);
}
