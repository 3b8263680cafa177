// The command's compute workload on Vulkan; see workloads.cu.
#version 450

layout(local_size_x = 256) in;
layout(binding = 0) writeonly buffer Destination { uint dst[]; };
layout(binding = 1) readonly buffer Source { uint src[]; };
layout(push_constant) uniform Launch { uint count; uint turns; };

void main()
{
    uint i = gl_GlobalInvocationID.y * gl_NumWorkGroups.x * gl_WorkGroupSize.x + gl_GlobalInvocationID.x;
    if (i >= count)
        return;
    uint word = src[i];
    uint mixed = word | 1;
    for (uint turn = 0; turn < turns; turn++)
        mixed *= mixed + 2;
    dst[i] = word + (mixed & 1);
}
