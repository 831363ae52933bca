// The elements that a comparison points at.
#ifndef WITNESSES_CL
#define WITNESSES_CL
#include "comparison/measure/sizes.cl"

// Some lanes of x and y, with their positions.
typedef struct {
    vmask among;
    long position, step;
    x_vbits x;
    y_vbits y;
} Elements;

INLINE Elements elements(Cursor cursor, vmask among, x_vbits x, y_vbits y) {
    Elements some = {among, cursor.at.position, cursor.step.position, x, y};
    return some;
}

INLINE vlong positions_of(Elements some) {
    return some.position + CONVERT(long, LANE_NUMBERS) * some.step;
}

INLINE Witness witness(long position, ulong x, ulong y) {
    Witness w = {position, x, y};
    return w;
}

INLINE Witness witness_at(Elements some, int lane) {
    return witness(some.position + lane * some.step, LANE(x_uint, some.x, lane),
                   LANE(y_uint, some.y, lane));
}

// 1 if |x - y| is larger at the first witness, -1 if it is larger at the second, and 0 for a tie.
OUTLINE int compare_distances(Witness first, Witness second) {
    Number terms[4];
    distance_terms(terms, x_number(first.x), y_number(first.y), false);
    distance_terms(terms + 2, x_number(second.x), y_number(second.y), true);
    return sign_of_sum(terms, 4, low_bits(4));
}
#endif
