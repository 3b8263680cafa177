// The dialect of conversion_math.h and conversion_kernel.h, for Vulkan, OpenGL and OpenGL ES.
#define gf_word uint
#define GF_STRUCT(name) struct name
#define GF_FUNCTION
#define GF_TO_FLOAT(word) float(word)
#define GF_TO_WORD(number) uint(number)
#define GF_AS_FLOAT(word) uintBitsToFloat(word)
#define GF_AS_WORD(number) floatBitsToUint(number)

// A buffer cannot be a parameter, so a number is passed in its place.
#define GF_SOURCE uint
#define GF_LOAD(source, index) source_words[index]

layout(local_size_x = 128) in; // GF_GROUP_WORDS
layout(std430, binding = 0) restrict readonly buffer Source { uint source_words[]; };
layout(std430, binding = 1) restrict writeonly buffer Result { uint result_words[]; };

uint gf_word_index()
{
    return gl_GlobalInvocationID.y * gl_NumWorkGroups.x * gl_WorkGroupSize.x + gl_GlobalInvocationID.x;
}
