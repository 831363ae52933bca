// The elements that count in a softmax.
#ifndef COUNTED_CL
#define COUNTED_CL
#include "_skeletons/operation.cl"

#ifdef x_BITS
// Those that are included, and are not -inf.
#define COUNTED_LANES(cursor, x)                                                              \
    (included_lanes(cursor) &                                                                 \
     (x_HAS_INFINITY ? MASK((x) != (x_uint)(infinity_bits(x_format()) | 1UL << (x_BITS - 1))) \
                     : EVERY_LANE))
#endif
#endif
