// The elements that a comparison points at: the first to fail, and the worst.
#include "pair.cl"

#define NOWHERE LONG_MAX
#define FIRST_COUNT 10

typedef struct {
    long position;
    ulong x, y;
} Witness;

// Each lane's worst element so far, whose measure is size + error.
typedef struct {
    vreal size, error;
    vlong position;
    x_vbits x;
    y_vbits y;
    long latest;  // no lane's position is past this one
} Worst;

INLINE Witness witness(long position, ulong x, ulong y) {
    Witness w = {position, x, y};
    return w;
}

INLINE void start_worst(Worst *worst) {
    worst->size = -1;
    worst->error = 0;
    worst->position = NOWHERE;
    worst->x = 0;
    worst->y = 0;
    worst->latest = -1;
}

INLINE void track_worst(Worst *worst, Cursor cursor, vmask among, vreal size, vreal error,
                        x_vbits x, y_vbits y) {
    // Ties are common, and can win only where the walk has turned back.
    among &= MASK(size >= worst->size);
    vmask larger = among & MASK((size > worst->size) | (error > worst->error));
    if (!RARELY(ANY(larger) || (cursor.at.position < worst->latest && ANY(among)))) return;
    worst->latest = max(worst->latest, cursor.at.position + (LANES - 1) * cursor.step.position);
    vlong position = lane_positions(cursor);
    vmask earlier = MASK(error == worst->error) & MASK(position < worst->position);
    vmask worse = larger | (among & earlier);
    worst->size = SELECT(real_sint, worse, size, worst->size);
    worst->error = SELECT(real_sint, worse, error, worst->error);
    worst->position = SELECT(long, worse, position, worst->position);
    worst->x = SELECT(x_sint, worse, x, worst->x);
    worst->y = SELECT(y_sint, worse, y, worst->y);
}

INLINE Witness worst_in(const Worst *worst, int lane) {
    return witness(LANE(long, worst->position, lane), LANE(x_uint, worst->x, lane),
                   LANE(y_uint, worst->y, lane));
}

// Keeps the one with the larger |x - y|, or the earlier.
OUTLINE void offer_distance(Witness *worst, Witness other) {
    if (other.position == NOWHERE) return;
    if (worst->position != NOWHERE) {
        Number terms[4];
        distance_terms(terms, x_number(other.x), y_number(other.y), false);
        distance_terms(terms + 2, x_number(worst->x), y_number(worst->y), true);
        int order = sign_of_sum(terms, 4, 15);
        if (order < 0 || (order == 0 && other.position > worst->position)) return;
    }
    *worst = other;
}

// Keeps the FIRST_COUNT earliest, in order.
OUTLINE void offer_first(Witness *first, Witness other) {
    int i = FIRST_COUNT - 1;
    if (other.position >= first[i].position) return;
    for (; i > 0 && first[i - 1].position > other.position; i--) first[i] = first[i - 1];
    first[i] = other;
}
