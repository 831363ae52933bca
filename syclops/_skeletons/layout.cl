// Finding a tile, and a work-item's place in the team that shares it. layout.py makes the Layout,
// whose `tiles` are the digits of a tile's number, fastest first.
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

// A power of two.
INLINE int team_size(const Layout *layout) { return layout->team_rows * layout->team_columns; }

INLINE long team_number(const Layout *layout) {
    return get_global_id(0) >> (31 - clz(team_size(layout)));
}

INLINE int team_member(const Layout *layout) {
    return CPU_SHAPE ? 0 : get_local_id(0) & (team_size(layout) - 1);
}
#endif
