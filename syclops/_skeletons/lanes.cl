// What is done to the Lanes of all an operation's accumulators at once.
#ifndef LANES_CL
#define LANES_CL
#include "accumulators.h"

INLINE void start_lanes(Lanes *lanes) {
#define START_VECTOR(type, path, value) lanes->path = SPLAT(type, value);
    FOR_VECTORS(START_VECTOR)
}

#if defined(HAS_SHORTCUT) || defined(PASSES) || JOINS_LINES
INLINE vmask join(Lanes *lanes, const Lanes *other) {
#define JOIN(name) | name##_join(&lanes->name, &other->name)
    return NO_LANE FOR_ACCUMULATORS(JOIN);
}

// Joins each lane with all the lanes before it, by joining the lanes 1, 2, 4 and 8 places back in
// turn. A spoiled lane spoils later ones unmarked, so the result only tells whether ANY is spoiled.
INLINE vmask join_earlier_lanes(Lanes *lanes) {
    Lanes earlier;
    vmask spoiled = NO_LANE;
#define SHIFT(type, path, value) earlier.path = shifted(type, lanes->path, SPLAT(type, value));
#define shifted SHIFTED_BY_1
    FOR_VECTORS(SHIFT) spoiled |= join(lanes, &earlier);
#undef shifted
#define shifted SHIFTED_BY_2
    FOR_VECTORS(SHIFT) spoiled |= join(lanes, &earlier);
#undef shifted
#if LANES == 16
#define shifted SHIFTED_BY_4
    FOR_VECTORS(SHIFT) spoiled |= join(lanes, &earlier);
#undef shifted
#define shifted SHIFTED_BY_8
    FOR_VECTORS(SHIFT) spoiled |= join(lanes, &earlier);
#undef shifted
#endif
    return spoiled;
}
#endif
#endif
