// Fills a frame with one colour.
#version 450

layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0, rgba8) uniform writeonly image2D target;
layout(push_constant) uniform Paint { uint colour; };

void main()
{
    ivec2 at = ivec2(gl_GlobalInvocationID);
    if (all(lessThan(at, imageSize(target))))
        imageStore(target, at, unpackUnorm4x8(colour));
}
