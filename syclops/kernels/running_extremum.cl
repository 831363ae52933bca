// The running min or max, for scan.cl.
#include "keys.cl"

#define carry key
typedef vkey vcarry;
#define IDENTITY NOTHING
#define COMBINE min

INLINE vcarry take(Cursor cursor, const Parameters *parameters) {
    return load_keys(cursor, parameters);
}

INLINE out_vbits present(vcarry keys, const Parameters *parameters) {
    return keys_to_out(keys, parameters);
}
