// A table of keys that many work-items lower at once. It starts with every bit set.
#include "keys.cl"

#if value_BITS == 64
typedef ulong entry;
#define ATOMIC_MIN atom_min
#else
typedef uint entry;
#define ATOMIC_MIN atomic_min
#endif

INLINE void lower_entry(global entry *slot, key candidate) {
    // A CPU reads an aligned word whole, and a stale one only costs the atomic.
    if (CPU_SHAPE ? candidate < *slot : candidate != NOTHING) ATOMIC_MIN(slot, (entry)candidate);
}
