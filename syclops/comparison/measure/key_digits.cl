// One pass of a radix selection. For each search, it counts the next 12 bits of the keys that
// start with the search's prefix. The table is the whole result.
#include "accumulators.h"
#include "comparison/measure/sizes.cl"

#define NO_KEY ULONG_MAX
#define KEY_DIGIT_BITS 12

OUTLINE vulong with_hard_lanes(vulong keys, x_vbits x, y_vbits y, vmask hard, bool relative) {
    UNPACK(ulong, each, keys);
    for (int lane = 0; lane < LANES; lane++) {
        if (!LANE(int, hard, lane)) continue;
        Number e = y_number(LANE(y_uint, y, lane));
        ulong key = size_key(absolute_difference(x_number(LANE(x_uint, x, lane)), e));
        if (relative) key = e.digits ? relative_key(key, e) : NO_KEY;
        each[lane] = key;
    }
    return VLOAD(each);
}

INLINE void count_digits(Cursor cursor, vulong keys, const Parameters *parameters, int first,
                         int end) {
    vint prefixes = CONVERT(int, keys >> (int)(parameters->shift + KEY_DIGIT_BITS));
    // Each search has a bin for every digit. This is the first bin of the search that a lane's key
    // belongs to, or -1 if it belongs to none.
    vint starts = -1;
    for (int i = first; i < end; i++)
        starts = prefixes == (int)parameters->prefixes[i] ? (vint)(i << KEY_DIGIT_BITS) : starts;
    vint digits = CONVERT(int, keys >> (int)parameters->shift) & (int)low_bits(KEY_DIGIT_BITS);
    if (ANY(starts >= 0)) count_lanes(cursor, starts + digits, starts >= 0);
}

INLINE Terms terms(Cursor cursor, const Parameters *parameters) {
    x_vbits x = x_load(cursor);
    y_vbits y = y_load(cursor);
    vmask finite = included_lanes(cursor) & x_is_finite(x) & y_is_finite(y);
    Sizes s = measure(x, y, finite);
    vulong absolute = SELECT(long, s.ordinary, s.size_keys, (vulong)NO_KEY);
    vulong relative = SELECT(long, s.has_reference, s.relative_keys, (vulong)NO_KEY);
    if (RARELY(ANY(finite & ~s.ordinary))) {
        absolute = with_hard_lanes(absolute, x, y, finite & ~s.ordinary, false);
        relative = with_hard_lanes(relative, x, y, finite & ~s.ordinary, true);
    }

    count_digits(cursor, absolute, parameters, 0, parameters->absolute_count);
    count_digits(cursor, relative, parameters, parameters->absolute_count, parameters->count);
    Terms none;
    none.hard = NO_LANE;
    return none;
}
