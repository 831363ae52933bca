"""An OpenCL kernel that sums each row of a matrix, and loses the last few columns."""

import ctypes

import dpctl.program
import dpnp

import syclops

SOURCE = """
kernel void row_sums(global const float *x, global float *sums, long columns) {
    global const float *row = x + get_global_id(0) * columns;
    float4 lanes = 0;
    for (long i = 0; i < columns / 4; i++) lanes += vload4(i, row);
    float total = lanes.x + lanes.y + lanes.z + lanes.w;
    // TAIL
    sums[get_global_id(0)] = total;
}
"""
TAIL = "for (long i = columns / 4 * 4; i < columns; i++) total += row[i];"


def build(source):
    queue = syclops.get_queue()
    kernel = dpctl.program.create_program_from_source(queue, source).get_sycl_kernel("row_sums")

    def row_sums(x):
        rows, columns = x.shape
        dense = x.copy(order="C")  # the kernel knows nothing of strides or offsets
        sums = dpnp.zeros(rows, dtype=x.dtype, sycl_queue=queue)
        if x.size:
            queue.wait()
            pointers = [array.get_array().usm_data for array in (dense, sums)]
            queue.submit(kernel, [*pointers, ctypes.c_longlong(columns)], [rows])
        return sums

    return row_sums
