// The command's memory workload on Vulkan; see workloads.cu.
#version 450

layout(local_size_x = 256) in;
layout(binding = 0) writeonly buffer Destination { uvec4 dst[]; };
layout(binding = 1) readonly buffer Source { uvec4 src[]; };
layout(push_constant) uniform Launch { uint count; uint turns; };

void main()
{
    uint i = gl_GlobalInvocationID.y * gl_NumWorkGroups.x * gl_WorkGroupSize.x + gl_GlobalInvocationID.x;
    if (i < count)
        dst[i] = src[i];
}
