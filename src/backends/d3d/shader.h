/* What Direct3D 11 and 12 both pass to copy/conversion.hlsl. */
#ifndef GF_D3D_SHADER_H
#define GF_D3D_SHADER_H

#include "backend/image_table.h"

typedef struct gf_d3d_constants {
    gf_recipe recipe;
    gf_word row_texels; /* these two are for a source in a buffer */
    gf_word last_source_word;
    gf_word threads_in_row;
    gf_word padding[3];
} gf_d3d_constants;

_Static_assert(offsetof(gf_recipe, red) == 80 && sizeof(gf_d3d_constants) == 128,
               "the shader's constant buffer has this layout");

/* Also gives the columns and rows of groups to dispatch. */
static inline gf_d3d_constants gf_d3d_constants_for(const gf_recipe *recipe, uint32_t groups[2])
{
    gf_recipe_groups(recipe, &groups[0], &groups[1]);
    return (gf_d3d_constants){.recipe = *recipe, .threads_in_row = groups[0] * GF_GROUP_WORDS};
}

#endif
