// Finding a tile, and a work-item's place in the team that shares it. layout.py makes the Layout.
// Its `tiles` are the axes along which tiles lie, fastest first. A tile's number is split into an
// index on each of those, as a number is split into digits.
#ifndef LAYOUT_CL
#define LAYOUT_CL
#include "_skeletons/cursor.cl"

INLINE Offsets tile_corner(const Layout *layout, long tile) {
    Offsets corner = origin();
    corner.position = layout->first_position;
#pragma unroll
    for (int axis = 0; axis < sizeof(layout->tiles) / sizeof(Axis); axis++) {
        long extent = layout->tiles[axis].extent;
        long rest = tile < extent ? 0 : tile / extent;
        corner = advance(corner, layout->tiles[axis].stride, tile - rest * extent);
        tile = rest;
    }
    return corner;
}

// The n of a power of two, 2^n. Shifting down by n divides by that power.
INLINE int exponent_of(int power) { return 31 - clz(power); }

// It is always a power of two.
INLINE int team_size(const Layout *layout) { return layout->team_rows * layout->team_columns; }

INLINE long team_number(const Layout *layout) {
    return get_global_id(0) >> exponent_of(team_size(layout));
}

INLINE int team_member(const Layout *layout) {
    return CPU_SHAPE ? 0 : get_local_id(0) & (team_size(layout) - 1);
}
#endif
