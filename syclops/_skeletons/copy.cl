// out = x, bit for bit.
#include "_skeletons/operation.cl"

INLINE out_vbits apply(Cursor cursor, const Parameters *parameters, Faults *faults) {
    return x_load(cursor);
}
