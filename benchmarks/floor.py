"""The time that the device needs just to move a case's bytes."""

import ctypes
import functools
import math

import dpctl.program

import syclops
from syclops._backend.devices import select_device

_SOURCE = """
kernel __attribute__((vec_type_hint(uint16)))
void move(global const uint16 *in, global uint16 *out, long steps) {
    long items = get_global_size(0), item = get_global_id(0), block = (steps + items - 1) / items;
    long first = CPU ? item * block : item, end = CPU ? min(first + block, steps) : steps;
    uint16 bits = 0;
    for (long step = first; step < end; step += CPU ? 1 : items) {
        for (int i = 0; i < READS; i++) bits ^= in[i * steps + step];
        for (int i = 0; i < WRITES; i++) __builtin_nontemporal_store(bits, out + i * steps + step);
    }
    if (all(bits == 0x12345678)) out[0] = bits;  // keeps the reads
}
"""


@functools.cache
def _kernel(reads, writes):
    queue = syclops.get_queue()
    defines = {"CPU": int(queue.sycl_device.is_cpu), "READS": reads, "WRITES": writes}
    source = "".join(f"#define {name} {value}\n" for name, value in defines.items()) + _SOURCE
    return dpctl.program.create_program_from_source(queue, source).get_sycl_kernel("move")


def floor(read, written=0, *, allocating=False):
    """A call that reads and writes so many bytes, and computes nothing."""
    device = select_device(None)
    unit = math.gcd(read, written)
    kernel = _kernel(read // unit, written // unit)
    source, target = device.allocate(read), device.allocate(max(written, 64))
    source.memset(1)
    group = 1 if device.is_cpu else 64
    items = max(1, min(device.compute_units * (8 if device.is_cpu else 32), read >> 17)) * group

    def call():
        out = device.allocate(written) if allocating else target
        arguments = [source, out, ctypes.c_longlong(unit // 64)]
        device.queue.submit_async(kernel, arguments, [items], [group])
        device.queue.wait()
        return out

    return call
