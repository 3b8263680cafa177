// The command's kernels on CUDA; workloads.cl has the same for OpenCL. scripts/generate-ptx compiles
// this to workloads.ptx.
#define KERNEL extern "C" __attribute__((global))
#define EACH(index, count)                                                                         \
    for (size index = (size)__nvvm_read_ptx_sreg_ctaid_x() * __nvvm_read_ptx_sreg_ntid_x() +       \
                      __nvvm_read_ptx_sreg_tid_x();                                                \
         index < (count);                                                                          \
         index += (size)__nvvm_read_ptx_sreg_nctaid_x() * __nvvm_read_ptx_sreg_ntid_x())

typedef unsigned long long size;
typedef unsigned __attribute__((ext_vector_type(4))) uint4;

// Bound by arithmetic: each word goes through `turns` steps, and comes out one greater, since a
// product of odd numbers is odd.
KERNEL void compute(unsigned *out, const unsigned *in, size count, unsigned turns)
{
    EACH(i, count) {
        unsigned word = in[i];
        unsigned mixed = word | 1;
        for (unsigned turn = 0; turn < turns; turn++)
            mixed *= mixed + 2;
        out[i] = word + (mixed & 1);
    }
}

// Bound by memory: copies `count` units of 16 bytes.
KERNEL void stream(uint4 *out, const uint4 *in, size count, unsigned)
{
    EACH(i, count)
        out[i] = in[i];
}
