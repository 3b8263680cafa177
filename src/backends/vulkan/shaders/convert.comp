// Converts packed rows of texels.
#version 450
#extension GL_GOOGLE_include_directive : require

#include "copy/conversion.glsl"
#include "copy/conversion_math.h"
#include "copy/conversion_kernel.h"

layout(push_constant) uniform Constants { gf_recipe given; };

void main()
{
    uint index = gf_word_index();
    if (index < given.words)
        result_words[index] = gf_result_word(given, 0U, index);
}
