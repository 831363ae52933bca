// A function of a narrow dtype, from a table of its result for each of the dtype's values.
#include "_skeletons/operation.cl"

INLINE out_vbits apply(Cursor cursor, const Parameters *parameters, Faults *faults) {
    global const out_uint *results = (global const out_uint *)cursor.lookup;
    x_vbits x = x_load(cursor);
    out_uint each[LANES];
#pragma unroll
    for (int lane = 0; lane < LANES; lane++) each[lane] = results[LANE(x_uint, x, lane)];
    return VLOAD(each);
}
