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

// A work-item's failed values. `first` orders them by position and carries the kind.
typedef struct { long first, count; } Faults;
#define NO_FAULTS {LONG_MAX, 0}

INLINE void note_fault(Faults *faults, long position, int kind) {
    if (kind == FAULT_NONE) return;
    faults->first = min(faults->first, position * FAULT_KINDS + kind);
    faults->count++;
}

// Whether this kernel, as the driver built it, keeps subnormals and rounds each step to nearest.
// The compiler cannot know that `one` is 1.
#define IS_IEEE(type, bits, one)                                  \
    (PASTE(as_, bits)(PASTE(as_, type)((bits)(one)) * 3) == 3 &&  \
     ((type)(one) + (type)(one) * 0x1p-60f) - (type)(one) == 0 && \
     ((type)(one) - (type)(one) * 0x1p-60f) - (type)(one) == 0)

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
