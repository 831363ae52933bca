// A template, included once for each operand: its one load and its one store.
#include "_skeletons/cursor.cl"
#include "types.h"

#if CPU_SHAPE
// Host arrays are used in place, and may be unaligned.
typedef struct __attribute__((packed)) { THE(uint) bits; } THE(Element);
typedef struct __attribute__((packed)) { THE(vbits) bits; } THE(Run);
#else
typedef struct { THE(uint) bits; } THE(Element);
typedef struct { THE(vbits) bits; } THE(Run);
#endif

INLINE global uchar *THE(address)(Cursor cursor) { return cursor.THE(NAME) + cursor.at.THE(NAME); }

// Whether one vector access covers the cursor.
INLINE bool THE(is_run)(Cursor cursor) {
    return cursor.count == LANES && cursor.step.THE(NAME) == sizeof(THE(uint)) &&
           (CPU_SHAPE || (size_t)THE(address)(cursor) % sizeof(THE(vbits)) == 0);
}

INLINE THE(vbits) THE(native_order)(THE(vbits) bits) {
#if THE(SWAPPED)
    THE(vbits) swapped = 0;
    for (int byte = 0; byte < sizeof(THE(uint)); byte++, bits >>= 8)
        swapped = (swapped << 8) | (bits & SPLAT(THE(uint), 0xff));
    return swapped;
#else
    return bits;
#endif
}

#define RUN_AT(element) (((global const THE(Run) *)(first + (element) * THE(BITS) / 8))->bits)
#if THE(STEP) != 0 && THE(STEP) != 1
// A whole vector of elements that lie STEP apart, picked out of a few runs. The last run ends with
// the last element, so that nothing beyond it is read.
INLINE THE(vbits) THE(pick)(global const uchar *first) {
#if THE(STEP) == -1
    return RUN_AT(-15).sfedcba9876543210;
#elif THE(STEP) == 2
    return (THE(vbits))(RUN_AT(0).even, RUN_AT(15).odd);
#elif THE(STEP) == 3
    THE(vbits) a = RUN_AT(0), b = RUN_AT(16), c = RUN_AT(30);
    return (THE(vbits))(a.s0369, a.scf, b.s258b, b.se, c.s369c, c.sf);
#else
    return (THE(vbits))(RUN_AT(0).s048c, RUN_AT(16).s048c, RUN_AT(32).s048c, RUN_AT(45).s37bf);
#endif
}
#endif
#undef RUN_AT

INLINE THE(vbits) THE(fetch)(Cursor cursor) {
    global const uchar *first = THE(address)(cursor);
    long step = cursor.step.THE(NAME);
    THE(vbits) bits;
    if (THE(is_run)(cursor)) {
        bits = ((global const THE(Run) *)first)->bits;
#if THE(STEP) != 0 && THE(STEP) != 1
    } else if (cursor.count == LANES && step == THE(STEP) * THE(BITS) / 8) {
        bits = THE(pick)(first);
#endif
    } else if (step == 0) {
        bits = ((global const THE(Element) *)first)->bits;
    } else {
        // The lanes beyond `count` read the last element again.
        THE(uint) lanes[LANES];
#pragma unroll
        for (int lane = 0; lane < LANES; lane++) {
            lanes[lane] = ((global const THE(Element) *)first)->bits;
            first += lane + 1 < cursor.count ? step : 0;
        }
        bits = VLOAD(lanes);
    }
    // The dtype with one digit is bool. As in NumPy, any byte but zero is True.
    return THE(DIGITS) == 1 ? min(bits, SPLAT(THE(uint), 1)) : THE(native_order)(bits);
}

INLINE THE(vbits) THE(load)(Cursor cursor) {
    return THE(TURNED) ? *(const private THE(vbits) *)(cursor.THE(tile) + cursor.at.THE(NAME))
                       : THE(fetch)(cursor);
}

// What LANES loads would give, each one element further on, for lanes that lie far apart.
// It reads a run for each lane, from `skipped` on, and transposes them.
INLINE void THE(load_square)(Cursor cursor, Offsets skipped, THE(vbits) *square) {
    long step = cursor.step.THE(NAME);
    long count = cursor.count;
    cursor.at.THE(NAME) += skipped.THE(NAME);
    cursor.step.THE(NAME) = sizeof(THE(uint));
    cursor.count = LANES;
#pragma unroll
    for (int i = 0; i < LANES; i++) {
        square[i] = THE(fetch)(cursor);
        cursor.at.THE(NAME) += i + 1 < count ? step : 0;
    }
    TRANSPOSE(THE(vbits), square);
}

#if THE(TURNED)
// Copies a tile whose columns are runs in memory. `side` is the length of a row of the copy.
OUTLINE void THE(turn)(Cursor cursor, THE(vbits) *tile, int side, int rows, int columns) {
    for (int column = 0; column < columns; column += LANES) {
        cursor.count = min(columns - column, LANES);
        Offsets down = origin();
        int row = 0;
        for (; row + LANES <= rows; row += LANES) {
            THE(vbits) square[LANES];
            down.THE(NAME) = row * sizeof(THE(uint));
            THE(load_square)(cursor, down, square);
#pragma unroll
            for (int i = 0; i < LANES; i++) tile[((row + i) * side + column) / LANES] = square[i];
        }
        for (; row < rows; row++) {
            Cursor in_row = cursor;
            in_row.at.THE(NAME) += row * sizeof(THE(uint));
            tile[(row * side + column) / LANES] = THE(fetch)(in_row);
        }
        cursor.at.THE(NAME) += LANES * cursor.step.THE(NAME);
    }
}
#endif

INLINE void THE(store)(Cursor cursor, THE(vbits) bits) {
    global uchar *first = THE(address)(cursor);
    bits = THE(native_order)(bits);
    if (!THE(is_run)(cursor)) {
        UNPACK(THE(uint), lanes, bits);
        for (int lane = 0; lane < cursor.count; lane++)
            ((global THE(Element) *)(first + lane * cursor.step.THE(NAME)))->bits = lanes[lane];
#if CPU_SHAPE
    } else if (cursor.stream && (size_t)first % 16 == 0) {
        // In pieces of 16 bytes, which is all the alignment that NumPy's allocations have.
        union { THE(vbits) whole; uint4 pieces[sizeof(THE(uint))]; } run = {bits};
#pragma unroll
        for (int piece = 0; piece < sizeof(THE(uint)); piece++)
            __builtin_nontemporal_store(run.pieces[piece], (global uint4 *)first + piece);
#endif
    } else {
        ((global THE(Run) *)first)->bits = bits;
    }
}
