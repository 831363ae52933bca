// How every kernel starts and ends.
#ifndef KERNEL_CL
#define KERNEL_CL
#include "vectors.cl"

#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable

#define BASE_PARAMETER(name) global uchar *name##_base,
// The hint tells Intel's CPU compiler not to vectorise across work-items as well.
#define KERNEL(name)                                                                         \
    kernel __attribute__((vec_type_hint(VECTOR(uint)))) void name(FOR_BUFFERS(BASE_PARAMETER) \
                                                                  const Arguments arguments)
#define BUFFER(type, name) ((global type *)(name##_base + arguments.name##_start))

// The values that failed in a work-item. A fault's code is its position times FAULT_KINDS, plus its
// kind. `first` is the lowest code, so it tells both where the earliest fault is and what it is.
typedef struct {
    long first, count;
#if HAS_SLOW_LANES
    long allowance;  // of slow elements that it may still take in this launch
#endif
} Faults;
#define NO_FAULTS {LONG_MAX, 0}

#if HAS_SLOW_LANES
// A GPU's driver resets a long launch. What is postponed, the host launches again in small pieces.
INLINE bool may_take_long(Faults *faults, int *fault) {
    if (CPU_SHAPE || faults->allowance-- > 0) return true;
    *fault = FAULT_POSTPONED;
    return false;
}
#endif

INLINE void note_fault(Faults *faults, long position, int kind) {
    if (kind == FAULT_NONE) return;
    faults->first = min(faults->first, position * FAULT_KINDS + kind);
    faults->count++;
}

// These test the arithmetic of this kernel as the driver built it. `one` is a 1 that comes from the
// host, so the compiler cannot work out the answers beforehand.
//
// The float whose bits are 1 is the smallest subnormal, and three times it has the bits 3.
#define KEEPS_SUBNORMALS(type, bits, one) (PASTE(as_, bits)(PASTE(as_, type)((bits)(one)) * 3) == 3)
// 1 + 2^-60 and 1 - 2^-60 both come out as 1 only if each step is rounded to nearest.
#define ROUNDS_TO_NEAREST(type, one)                              \
    (((type)(one) + (type)(one) * 0x1p-60f) - (type)(one) == 0 && \
     ((type)(one) - (type)(one) * 0x1p-60f) - (type)(one) == 0)
#define IS_IEEE(type, bits, one) (KEEPS_SUBNORMALS(type, bits, one) && ROUNDS_TO_NEAREST(type, one))

INLINE void sign_receipt(global Receipt *receipt, long one, Faults faults) {
    if (faults.count) {
        atom_min(&receipt->first_fault, faults.first);
        atom_add(&receipt->faults, faults.count);
    }
    if (get_global_id(0) == 0 && !(IS_IEEE(float, uint, one) && IS_IEEE(real, real_uint, one)))
        receipt->inexact = 1;
#if !CPU_SHAPE
    barrier(CLK_GLOBAL_MEM_FENCE);
#endif
    if (get_local_id(0) == 0) atom_inc(&receipt->signatures);
}

// The last step of every work-item. Drivers hide a failed kernel, so the host counts signatures.
#define SIGN_RECEIPT(faults) sign_receipt(BUFFER(Receipt, receipt), arguments.one, faults)
#endif
