// out = x, bit for bit.

typedef long Parameters;

INLINE out_vbits apply(Cursor cursor, const Parameters *parameters, Faults *faults) {
    return x_load(cursor);
}
