/* The arithmetic of conversions, for the copy workers and for every device. It is written in what
 * C, GLSL, HLSL, OpenCL C and CUDA have in common: no pointers, casts or implicit conversions.
 * Whoever includes this defines:
 *
 *   gf_word                          an unsigned integer of 32 bits
 *   GF_STRUCT(name), GF_FUNCTION     what precedes a struct's members, and a function
 *   GF_TO_FLOAT(w), GF_TO_WORD(f)    conversions of value, below 2^31
 *   GF_AS_FLOAT(w), GF_AS_WORD(f)    the same bits as the other type */

/* How a source's texels are read. Those with blue first are read as their twins, and swapped. */
#define GF_FROM_RGBA8 0U
#define GF_FROM_RGB8 1U
#define GF_FROM_RGB10A2 2U
#define GF_FROM_RGB565 3U
#define GF_FROM_RG11B10F 4U
#define GF_FROM_RGBA16 5U
#define GF_FROM_RGBA16F 6U
#define GF_FROM_RGBA32F 7U
#define GF_FROM_D16 8U
#define GF_FROM_D24_LOW 9U
#define GF_FROM_D24_HIGH 10U
#define GF_FROM_D24_FRACTION 11U /* widened to a fraction of 32 bits */
#define GF_FROM_D32 12U
#define GF_FROM_D32F 13U

/* What one element of a plane holds. From GF_TO_CB8 on, there is one for each 2x2 pixels. */
#define GF_TO_NOTHING 0U
#define GF_TO_RGBA8 1U
#define GF_TO_RGB8 2U
#define GF_TO_DEPTH 3U
#define GF_TO_Y8 4U
#define GF_TO_Y10 5U
#define GF_TO_CB8 6U
#define GF_TO_CR8 7U
#define GF_TO_CBCR8 8U
#define GF_TO_CBCR10 9U

/* Keeps the filter's positions within 32 bits. */
#define GF_LONGEST_SIDE 32768U

/* clang-format off */
GF_STRUCT(gf_plane) {
    gf_word to; /* GF_TO_ */
    gf_word offset;
    gf_word pitch;
};

/* Vulkan's push constants have room for 32 members. The floats come last. */
GF_STRUCT(gf_recipe) {
    gf_word from; /* GF_FROM_ */
    gf_word texel_bytes;
    gf_word source_width;
    gf_word source_height;
    gf_word width;
    gf_word height;
    gf_word flips;
    gf_word swaps;    /* red and blue */
    gf_word chroma_x; /* half pixels from the corner of a 2x2 block to its chroma sample */
    gf_word chroma_y;
    gf_word words; /* in the result, gaps included */
    gf_plane first;
    gf_plane second;
    gf_plane third;

    float red; /* these two are shares of luma */
    float blue;
    float luma_scale;
    float luma_offset;
    float cb_scale;
    float cr_scale;
};

/* Each is from 0 to 1. */
GF_STRUCT(gf_colour) {
    float r;
    float g;
    float b;
    float a;
};

/* The texels along one axis that make a sample. Distances are in units that keep them whole. */
GF_STRUCT(gf_window) {
    gf_word first;
    gf_word end;
    gf_word centre;
    gf_word radius;
    gf_word half_texel;
};
/* clang-format on */

GF_FUNCTION gf_word gf_lesser(gf_word a, gf_word b)
{
    return a < b ? a : b;
}

/* ---- Texels ---- */

GF_FUNCTION gf_colour gf_colour_of(float r, float g, float b, float a)
{
    gf_colour colour;
    colour.r = r;
    colour.g = g;
    colour.b = b;
    colour.a = a;
    return colour;
}

GF_FUNCTION float gf_from_fixed(gf_word bits, gf_word largest)
{
    return GF_TO_FLOAT(bits & largest) * (1.0F / GF_TO_FLOAT(largest));
}

/* These two clamp, and take a NaN as 0. They work on the bits, where no device has a choice. */
GF_FUNCTION float gf_from_float(gf_word bits)
{
    return GF_AS_FLOAT(bits > 0x7F800000U ? 0U : gf_lesser(bits, 0x3F800000U));
}

/* A denormal is less than a sixteenth of a 10-bit step, and counts as 0. */
GF_FUNCTION float gf_from_half(gf_word bits)
{
    gf_word widened = (gf_lesser(bits, 0x3C00U) << 13U) + 0x38000000U;
    return GF_AS_FLOAT(bits - 0x400U > 0x7800U ? 0U : widened);
}

/* From a texel's words, of which it may fill only the first few bytes. */
GF_FUNCTION gf_colour gf_decode(gf_word from, gf_word w, gf_word x, gf_word y, gf_word z)
{
    if (from == GF_FROM_RGBA8 || from == GF_FROM_RGB8)
        return gf_colour_of(gf_from_fixed(w, 255U), gf_from_fixed(w >> 8U, 255U),
                            gf_from_fixed(w >> 16U, 255U),
                            from == GF_FROM_RGB8 ? 1.0F : gf_from_fixed(w >> 24U, 255U));
    if (from == GF_FROM_RGB10A2)
        return gf_colour_of(gf_from_fixed(w, 1023U), gf_from_fixed(w >> 10U, 1023U),
                            gf_from_fixed(w >> 20U, 1023U), gf_from_fixed(w >> 30U, 3U));
    if (from == GF_FROM_RGBA16F)
        return gf_colour_of(gf_from_half(w & 0xFFFFU), gf_from_half(w >> 16U),
                            gf_from_half(x & 0xFFFFU), gf_from_half(x >> 16U));
    if (from == GF_FROM_RGB565)
        return gf_colour_of(gf_from_fixed(w >> 11U, 31U), gf_from_fixed(w >> 5U, 63U),
                            gf_from_fixed(w, 31U), 1.0F);
    if (from == GF_FROM_RG11B10F) /* which are halves without a sign or their lowest bits */
        return gf_colour_of(gf_from_half(w << 4U & 0x7FF0U), gf_from_half(w >> 7U & 0x7FF0U),
                            gf_from_half(w >> 17U & 0x7FE0U), 1.0F);
    if (from == GF_FROM_RGBA16)
        return gf_colour_of(gf_from_fixed(w, 65535U), gf_from_fixed(w >> 16U, 65535U),
                            gf_from_fixed(x, 65535U), gf_from_fixed(x >> 16U, 65535U));
    return gf_colour_of(gf_from_float(w), gf_from_float(x), gf_from_float(y), gf_from_float(z));
}

/* The nearest of 24 bits: word * (2^24 - 1) / 2^32, without a wider product. */
GF_FUNCTION gf_word gf_narrow_fraction(gf_word word)
{
    gf_word low = word << 24U;
    if (low >= word)
        return (word >> 8U) + ((low - word) >> 31U);
    return (word >> 8U) - (word - low > 0x80000000U ? 1U : 0U);
}

/* Gives a float's bits. Devices divide inexactly, and the far plane has to come out as 1. */
GF_FUNCTION gf_word gf_decode_depth(gf_word from, gf_word word)
{
    const float ulp = 1.0F / 16777216.0F;
    if (from == GF_FROM_D32F)
        return word;
    if (from == GF_FROM_D16 || from == GF_FROM_D32) {
        gf_word fraction = from == GF_FROM_D16 ? (word & 0xFFFFU) * 0x10001U : word;
        gf_word rest = (fraction & 255U) << 16U | fraction >> 16U; /* its bits repeat for ever */
        return GF_AS_WORD(GF_TO_FLOAT(fraction >> 8U) * ulp + GF_TO_FLOAT(rest) * (ulp * ulp));
    }
    gf_word value = from == GF_FROM_D24_LOW    ? word & 0xFFFFFFU
                    : from == GF_FROM_D24_HIGH ? word >> 8U
                                               : gf_narrow_fraction(word);
    /* The float nearest to value / (2^24 - 1) is the next one above value / 2^24. */
    return GF_AS_WORD(GF_TO_FLOAT(value) * ulp) + gf_lesser(value, 1U);
}

/* ---- Filtering ---- */

/* Along an axis that is scaled from `source` texels to `result` pixels. Samples are `spacing`
 * pixels apart, and the first lies `start` half pixels from the edge. The filter is a triangle that
 * reaches the next sample or the next texel, whichever is farther. */
GF_FUNCTION gf_window gf_window_of(gf_word source, gf_word result, gf_word spacing, gf_word start,
                                   gf_word index)
{
    gf_window window;
    window.half_texel = result;
    window.centre = (2U * spacing * index + start) * source;
    window.radius = 2U * (spacing * source > result ? spacing * source : result);
    gf_word shifted = window.centre + result;
    window.first = shifted < window.radius ? 0U : (shifted - window.radius) / (2U * result);
    window.end = gf_lesser((shifted + window.radius - 1U) / (2U * result), source);
    return window;
}

/* Of a texel in the window. A sample is divided by the sum of its weights. */
GF_FUNCTION float gf_weight(gf_window window, gf_word texel)
{
    gf_word at = (2U * texel + 1U) * window.half_texel;
    return GF_TO_FLOAT(window.radius -
                       (at < window.centre ? window.centre - at : at - window.centre));
}

/* The texel under a pixel's centre. Depth takes that, since a mean of two surfaces is neither. */
GF_FUNCTION gf_word gf_nearest(gf_word source, gf_word result, gf_word index)
{
    return source == result ? index : (2U * index + 1U) * source / (2U * result);
}

GF_FUNCTION gf_word gf_source_row(gf_recipe recipe, gf_word row)
{
    return recipe.flips != 0U ? recipe.source_height - 1U - row : row;
}

/* ---- Planes ---- */

/* Pixels from one of its elements to the next. */
GF_FUNCTION gf_word gf_spacing(gf_word to)
{
    return to >= GF_TO_CB8 ? 2U : 1U;
}

/* Its elements along so many pixels. */
GF_FUNCTION gf_word gf_elements(gf_word to, gf_word pixels)
{
    return to >= GF_TO_CB8 ? (pixels + 1U) >> 1U : pixels;
}

GF_FUNCTION gf_word gf_bytes_of(gf_word to)
{
    if (to == GF_TO_Y8 || to == GF_TO_CB8 || to == GF_TO_CR8)
        return 1U;
    if (to == GF_TO_Y10 || to == GF_TO_CBCR8)
        return 2U;
    return to == GF_TO_RGB8 ? 3U : 4U;
}

GF_FUNCTION gf_window gf_columns_of(gf_recipe recipe, gf_word to, gf_word x)
{
    return gf_window_of(recipe.source_width, recipe.width, gf_spacing(to),
                        to >= GF_TO_CB8 ? recipe.chroma_x : 1U, x);
}

GF_FUNCTION gf_window gf_rows_of(gf_recipe recipe, gf_word to, gf_word y)
{
    return gf_window_of(recipe.source_height, recipe.height, gf_spacing(to),
                        to >= GF_TO_CB8 ? recipe.chroma_y : 1U, y);
}

GF_FUNCTION gf_word gf_quantise(float value, gf_word largest)
{
    return gf_lesser(GF_TO_WORD(value + 0.5F), largest);
}

/* An element's bytes, the first in the lowest bits. The colour has been swapped, if need be. */
GF_FUNCTION gf_word gf_encode(gf_recipe recipe, gf_word to, gf_colour colour)
{
    if (to == GF_TO_RGBA8 || to == GF_TO_RGB8)
        return gf_quantise(colour.r * 255.0F, 255U) | gf_quantise(colour.g * 255.0F, 255U) << 8U |
               gf_quantise(colour.b * 255.0F, 255U) << 16U |
               (to == GF_TO_RGB8 ? 0U : gf_quantise(colour.a * 255.0F, 255U) << 24U);
    /* In this form a grey has exactly no chroma. */
    float luma =
        colour.g + recipe.red * (colour.r - colour.g) + recipe.blue * (colour.b - colour.g);
    float y = luma * recipe.luma_scale + recipe.luma_offset;
    if (to == GF_TO_Y8)
        return gf_quantise(y, 255U);
    if (to == GF_TO_Y10)
        return gf_quantise(y, 1023U) << 6U;
    float cb = (colour.b - luma) * recipe.cb_scale;
    float cr = (colour.r - luma) * recipe.cr_scale;
    if (to == GF_TO_CBCR10)
        return gf_quantise(cb + 512.0F, 1023U) << 6U | gf_quantise(cr + 512.0F, 1023U) << 22U;
    if (to == GF_TO_CBCR8)
        return gf_quantise(cb + 128.0F, 255U) | gf_quantise(cr + 128.0F, 255U) << 8U;
    return gf_quantise((to == GF_TO_CB8 ? cb : cr) + 128.0F, 255U);
}
