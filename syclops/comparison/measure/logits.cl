// Which pairs take part in the figures of logits.
#ifndef LOGITS_CL
#define LOGITS_CL
#include "_skeletons/operation.cl"

// A logit is finite or -inf: of the values that are not finite, that one is negative and no NaN.
#define IS_LOGIT(side, bits) \
    (side##_is_finite(bits) | (~side##_is_nan(bits) & MASK(AS(side##_sint, bits) < (side##_sint)0)))

INLINE vmask logit_lanes(Cursor cursor, x_vbits x, y_vbits y) {
    return included_lanes(cursor) & IS_LOGIT(x, x) & IS_LOGIT(y, y);
}
#endif
