// The conversion for Direct3D, in shader model 5.0. scripts/generate-dxbc compiles it twice: for 12,
// which copies the image to a buffer, and for 11, which has no such copy.
#define gf_word uint
#define GF_STRUCT(name) struct name
#define GF_FUNCTION
#define GF_TO_FLOAT(word) float(word)
#define GF_TO_WORD(number) uint(number)
#define GF_AS_FLOAT(word) asfloat(word)
#define GF_AS_WORD(number) asuint(number)

#include "conversion_math.h"

// A gf_d3d_constants. Each struct in here would be padded, so the recipe comes as its members.
cbuffer constants : register(b0)
{
    uint4 recipe_words[5];
    float4 shares_and_luma;
    float2 chroma_scales;
    uint row_texels;
    uint last_source_word;
    uint threads_in_row;
};

RWByteAddressBuffer result_words : register(u0);

// The source is a global, so a number is passed in its place.
#define GF_SOURCE uint

#if DIRECT3D == 11

Texture2D<float4> source_texels : register(t0);

gf_colour read_texel(uint texel)
{
    float4 read = source_texels.Load(int3(texel & 0xFFFFU, texel >> 16U, 0));
    return gf_colour_of(read.r, read.g, read.b, read.a);
}

#define GF_ROW_TEXELS 0x10000U
#define GF_READ(texel) read_texel(texel)

#else

ByteAddressBuffer source_words : register(t0);

// HLSL evaluates both sides of a ?:, and nothing checks the bounds of a root descriptor.
#define GF_LOAD(source, index) source_words.Load(4U * min(index, last_source_word))
#define GF_ROW_TEXELS row_texels

#endif

#include "conversion_kernel.h"

[numthreads(128, 1, 1)] // GF_GROUP_WORDS
void main(uint3 thread : SV_DispatchThreadID)
{
    gf_recipe given = {
        recipe_words[0], recipe_words[1], recipe_words[2], recipe_words[3], recipe_words[4],
        shares_and_luma, chroma_scales,
    };
    uint index = thread.y * threads_in_row + thread.x;
    if (index < given.words)
        result_words.Store(4U * index, gf_result_word(given, 0U, index));
}
