// The lanes that hold an element which `where=` lets in.
INLINE vmask included_lanes(Cursor cursor) {
#ifdef where_BITS
    return present_lanes(cursor) & MASK(where_load(cursor) != SPLAT(uchar, 0));
#else
    return present_lanes(cursor);
#endif
}
