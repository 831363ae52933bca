// A template: the Term of an exact sum, which is a value or a product. SECOND names a trait of the
// second factor's dtype, or of the only one. The file that includes this must undefine it.
#include "_accumulators/estimate.cl"
#include "_accumulators/fixed.cl"

#if THE(FACTORS) == 2
#define SECOND(trait) THE(b_##trait)
#else
#define SECOND(trait) THE(a_##trait)
#endif

typedef struct {
    THE(a_vbits) a;
    SECOND(vbits) b;
    vmask included;
} THE(Term);

FIXED_VERBS

INLINE THE(Term) THE(product)(THE(a_vbits) a, SECOND(vbits) b, vmask included) {
    THE(Term) term = {a, b, included};
    return term;
}

#if THE(FACTORS) == 1
INLINE THE(Term) THE(value)(THE(a_vbits) a, vmask included) { return THE(product)(a, a, included); }
#endif
