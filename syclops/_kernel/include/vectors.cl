// Vectors of LANES elements, in which all fast arithmetic is written.
#ifndef VECTORS_CL
#define VECTORS_CL
#include "declared.h"

// Error-free transformations rely on each operation being rounded as written.
#pragma OPENCL FP_CONTRACT OFF

#define PASTE_TOKENS(a, b) a##b
#define PASTE(a, b) PASTE_TOKENS(a, b)
#define VECTOR(type) PASTE(type, LANES)
#define CONVERT(type, v) PASTE(convert_, VECTOR(type))(v)
#define AS(type, v) PASTE(as_, VECTOR(type))(v)
// Needed even in min and max, where Oclgrind misreads a scalar beside a vector.
#define SPLAT(type, value) ((VECTOR(type))((type)(value)))
#define VLOAD(array) VECTOR(vload)(0, array)
// Declares an array that holds the lanes of v, for work on one lane at a time.
#define UNPACK(type, array, v) type array[LANES]; VECTOR(vstore)(v, 0, array)
#if CPU_SHAPE
#define LANE(type, v, lane) (((union { VECTOR(type) whole; type each[LANES]; }){v}).each[lane])
#else
// A GPU would hold each such union in private memory, for every hardware thread.
#define LANE(type, v, lane) \
    ((type)((lane) == 0 ? (v).s0 : (lane) == 1 ? (v).s1 : (lane) == 2 ? (v).s2 : (v).s3))
#endif

#ifndef INLINE
#define INLINE static inline __attribute__((always_inline))
#endif
// For rare and bulky paths, which would otherwise be compiled once for each call.
#define OUTLINE static __attribute__((noinline))

typedef VECTOR(int) vint;
typedef VECTOR(uint) vuint;
typedef VECTOR(long) vlong;
typedef VECTOR(ulong) vulong;
typedef VECTOR(float) vfloat;

// A comparison of vectors gives -1, which has every bit set, where it is true, and 0 elsewhere. So
// subtracting a mask counts its true lanes. The lanes of a comparison are as wide as its operands.
// Those of a vmask are always ints, so that masks from different types can be combined.
typedef vint vmask;
#define MASK(comparison) CONVERT(int, comparison)
// `sint` is the signed integer type as wide as the lanes of `yes` and `no`.
#define SELECT(sint, mask, yes, no) (CONVERT(sint, mask) ? (yes) : (no))
#define EVERY_LANE ((vmask)(-1))
#define NO_LANE ((vmask)(0))
// The comparison with 0 looks needless, but it makes each of these one instruction on a CPU
// instead of ten.
#define ANY(mask) any((mask) != 0)
#define ALL(mask) !any((mask) == 0)

// The test before a slow path. The hint keeps that path's register spills out of the loop.
#if CPU_SHAPE
#define RARELY(condition) __builtin_expect(condition, 0)
#else
#define RARELY(condition) (condition)
#endif
#define USUALLY(condition) (!RARELY(!(condition)))

// Of an array of LANES vectors. Each stage moves the square's even elements to its first half, and
// the odd ones to its second. After log2(LANES) such stages, rows and columns have changed places.
#define TRANSPOSE(vector, square)                                                     \
    _Pragma("unroll") for (int stage = 1; stage < LANES; stage *= 2) {                \
        vector next[LANES];                                                           \
        _Pragma("unroll") for (int i = 0; i < LANES / 2; i++) {                       \
            next[i] = (vector)(square[2 * i].even, square[2 * i + 1].even);           \
            next[i + LANES / 2] = (vector)(square[2 * i].odd, square[2 * i + 1].odd); \
        }                                                                             \
        _Pragma("unroll") for (int i = 0; i < LANES; i++) square[i] = next[i];        \
    }

// SHIFTED_BY_n moves each lane n places up, and fills the first n lanes from `fill`.
#if LANES == 16
#define LANE_NUMBERS ((vint)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15))
#define LAST_LANE(v) (v).sf
#define SHIFTED_BY_1(type, v, fill) (VECTOR(type))((fill).s0, (v).s012, (v).s3456, (v).s789abcde)
#define SHIFTED_BY_2(type, v, fill) (VECTOR(type))((fill).s01, (v).s01, (v).s2345, (v).s6789abcd)
#define SHIFTED_BY_4(type, v, fill) (VECTOR(type))((fill).s0123, (v).s0123, (v).s456789ab)
#define SHIFTED_BY_8(type, v, fill) (VECTOR(type))((fill).lo, (v).lo)
#elif LANES == 4
#define LANE_NUMBERS ((vint)(0, 1, 2, 3))
#define LAST_LANE(v) (v).s3
#define SHIFTED_BY_1(type, v, fill) (VECTOR(type))((fill).s0, (v).s012)
#define SHIFTED_BY_2(type, v, fill) (VECTOR(type))((fill).s01, (v).s01)
#endif

// The number of true lanes. It adds the lanes up and negates the sum, since each true one is -1.
INLINE int lane_count(vmask mask) {
#if LANES == 16
    int4 four = mask.lo.lo + mask.lo.hi + mask.hi.lo + mask.hi.hi;
#else
    int4 four = mask;
#endif
    return -(four.s0 + four.s1 + four.s2 + four.s3);
}

// The float type of the fast paths. No double is mentioned unless the host chose it.
// A real has REAL_DIGITS significant bits, and every finite one is below 2^REAL_TOP.
#if REAL_BITS == 64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define real double
#define real_sint long
#define real_uint ulong
#define REAL_DIGITS 53
#define REAL_TOP 1024
#define REAL_MAX DBL_MAX
#else
#define real float
#define real_sint int
#define real_uint uint
#define REAL_DIGITS 24
#define REAL_TOP 128
#define REAL_MAX FLT_MAX
#endif
typedef VECTOR(real) vreal;

// 2^exponent, for an exponent in the normal range.
INLINE real power_of_two(int exponent) {
    real_uint biased_exponent = exponent + REAL_TOP - 1;
    return PASTE(as_, real)(biased_exponent << (REAL_DIGITS - 1));
}

// A product at least this large lost nothing to underflow, nor did its rounding error.
#define SMALLEST_SAFE power_of_two(2 * REAL_DIGITS + 3 - REAL_TOP)

// Whether sum = a + b lost nothing. Subtracting the larger addend from it is exact, so one test or
// the other shows a rounding. It is false for an infinity or a NaN.
#define IS_EXACT_SUM(a, b, sum) MASK(((sum) - (a) == (b)) & ((sum) - (b) == (a)))

// What rounding dropped from sum = a + b (Knuth's TwoSum); NaN if the sum is not finite.
#define ROUNDING_ERROR(a, b, sum) (((a) - ((sum) - ((sum) - (a)))) + ((b) - ((sum) - (a))))
INLINE vreal rounding_error(vreal a, vreal b, vreal sum) { return ROUNDING_ERROR(a, b, sum); }

// value + error, rounded to the neighbour whose last bit is odd. A float that is at least two bits
// narrower rounds from that as it would from the exact sum.
INLINE vreal round_to_odd(vreal value, vreal error) {
    VECTOR(real_sint) bits = AS(real_sint, value);
    // Where the signs differ, the exact sum is nearer to zero than `value` is. Adding the mask's -1
    // to the bits then gives the next real towards zero.
    VECTOR(real_sint) signs_differ = (error < 0) ^ (value < 0);
    VECTOR(real_sint) towards_zero = bits + signs_differ;
    return AS(real, error == 0 ? bits : towards_zero | 1);
}
#endif
