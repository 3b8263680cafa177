// The command's kernels on OpenCL; see workloads.cu.
kernel void compute(global uint *out, global const uint *in, ulong count, uint turns)
{
    for (ulong i = get_global_id(0); i < count; i += get_global_size(0)) {
        uint word = in[i];
        uint mixed = word | 1;
        for (uint turn = 0; turn < turns; turn++)
            mixed *= mixed + 2;
        out[i] = word + (mixed & 1);
    }
}

kernel void stream(global uint4 *out, global const uint4 *in, ulong count, uint turns)
{
    for (ulong i = get_global_id(0); i < count; i += get_global_size(0))
        out[i] = in[i];
}
