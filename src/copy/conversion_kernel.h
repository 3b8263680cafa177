/* A conversion on a device, where each thread makes one word of the result. So stores are whole and
 * in order, whatever the pitches are, which is what the link wants. The source is packed rows.
 *
 * It follows conversion_math.h, in the same dialect and with two more definitions:
 *
 *   GF_SOURCE                 the type of a parameter that stands for the source
 *   GF_LOAD(source, index)    one of its words; there is a spare one after the last texel
 *
 * A source that is not packed rows has one or both of these too:
 *
 *   GF_ROW_TEXELS             texels from one row to the next
 *   GF_READ(texel)            in place of GF_LOAD: a texture's texel, as the device decodes it */

#ifndef GF_ROW_TEXELS
#define GF_ROW_TEXELS recipe.source_width
#endif

#ifdef GF_READ

GF_FUNCTION gf_colour gf_fetch(gf_recipe recipe, GF_SOURCE source, gf_word texel)
{
    gf_colour read = GF_READ(texel);
    return gf_decode(GF_FROM_RGBA32F, GF_AS_WORD(read.r), GF_AS_WORD(read.g), GF_AS_WORD(read.b),
                     GF_AS_WORD(read.a));
}

/* The bits of a depth. Those of 16 come back whole, since devices divide inexactly. */
GF_FUNCTION gf_word gf_first_word(gf_recipe recipe, GF_SOURCE source, gf_word texel)
{
    gf_colour read = GF_READ(texel);
    return recipe.from == GF_FROM_D16 ? gf_quantise(read.r * 65535.0F, 65535U) : GF_AS_WORD(read.r);
}

#else

GF_FUNCTION gf_word gf_first_word(gf_recipe recipe, GF_SOURCE source, gf_word texel)
{
    gf_word address = texel * recipe.texel_bytes;
    gf_word word = GF_LOAD(source, address >> 2U);
    if (recipe.texel_bytes >= 4U)
        return word;
    gf_word shift = (address & 3U) * 8U;
    if (shift + 8U * recipe.texel_bytes <= 32U)
        return word >> shift;
    return word >> shift | GF_LOAD(source, (address >> 2U) + 1U) << (32U - shift);
}

GF_FUNCTION gf_colour gf_fetch(gf_recipe recipe, GF_SOURCE source, gf_word texel)
{
    if (recipe.from == GF_FROM_RGBA8) /* the usual one is spared the other tests */
        return gf_decode(GF_FROM_RGBA8, GF_LOAD(source, texel), 0U, 0U, 0U);
    gf_word at = texel * (recipe.texel_bytes >> 2U);
    gf_word x = recipe.texel_bytes >= 8U ? GF_LOAD(source, at + 1U) : 0U;
    gf_word y = recipe.texel_bytes >= 16U ? GF_LOAD(source, at + 2U) : 0U;
    gf_word z = recipe.texel_bytes >= 16U ? GF_LOAD(source, at + 3U) : 0U;
    return gf_decode(recipe.from, gf_first_word(recipe, source, texel), x, y, z);
}

#endif

GF_FUNCTION gf_colour gf_add(gf_colour sum, float weight, gf_colour colour)
{
    return gf_colour_of(sum.r + weight * colour.r, sum.g + weight * colour.g,
                        sum.b + weight * colour.b, sum.a + weight * colour.a);
}

GF_FUNCTION gf_colour gf_filter(gf_recipe recipe, GF_SOURCE source, gf_word to, gf_word x,
                                gf_word y)
{
    if (to < GF_TO_CB8 && recipe.source_width == recipe.width &&
        recipe.source_height == recipe.height)
        return gf_fetch(recipe, source, gf_source_row(recipe, y) * GF_ROW_TEXELS + x);
    gf_window columns = gf_columns_of(recipe, to, x);
    gf_window rows = gf_rows_of(recipe, to, y);
    gf_colour none = gf_colour_of(0.0F, 0.0F, 0.0F, 0.0F);
    gf_colour sum = none;
    float total = 0.0F;
    for (gf_word row = rows.first; row < rows.end; row++) {
        gf_word start = gf_source_row(recipe, row) * GF_ROW_TEXELS;
        gf_colour row_sum = none;
        float row_total = 0.0F;
        for (gf_word column = columns.first; column < columns.end; column++) {
            float weight = gf_weight(columns, column);
            row_sum = gf_add(row_sum, weight, gf_fetch(recipe, source, start + column));
            row_total += weight;
        }
        sum = gf_add(sum, gf_weight(rows, row), row_sum);
        total += gf_weight(rows, row) * row_total;
    }
    return gf_add(none, 1.0F / total, sum);
}

GF_FUNCTION gf_word gf_swap_and_encode(gf_recipe recipe, gf_word to, gf_colour colour)
{
    if (recipe.swaps != 0U)
        colour = gf_colour_of(colour.b, colour.g, colour.r, colour.a);
    return gf_encode(recipe, to, colour);
}

GF_FUNCTION gf_word gf_element(gf_recipe recipe, GF_SOURCE source, gf_word to, gf_word x, gf_word y)
{
    if (to == GF_TO_DEPTH) {
        gf_word row = gf_source_row(recipe, gf_nearest(recipe.source_height, recipe.height, y));
        gf_word texel = row * GF_ROW_TEXELS + gf_nearest(recipe.source_width, recipe.width, x);
        return gf_decode_depth(recipe.from, gf_first_word(recipe, source, texel));
    }
    return gf_swap_and_encode(recipe, to, gf_filter(recipe, source, to, x, y));
}

/* ---- The usual frame, from RGBA8 to NV12 at its own size. Its loops can be unrolled. ---- */

GF_FUNCTION gf_colour gf_rgba8_at(gf_recipe recipe, GF_SOURCE source, gf_word x, gf_word y)
{
#ifdef GF_READ
    return GF_READ(gf_source_row(recipe, y) * GF_ROW_TEXELS + x);
#else
    gf_word texel = GF_LOAD(source, gf_source_row(recipe, y) * GF_ROW_TEXELS + x);
    return gf_decode(GF_FROM_RGBA8, texel, 0U, 0U, 0U);
#endif
}

GF_FUNCTION gf_word gf_four_lumas(gf_recipe recipe, GF_SOURCE source, gf_word x, gf_word y)
{
    gf_word word = 0U;
    for (gf_word i = 0U; i < 4U; i++)
        word |= gf_swap_and_encode(recipe, GF_TO_Y8, gf_rgba8_at(recipe, source, x + i, y))
                << (8U * i);
    return word;
}

/* Every window that no edge cuts has the weights of sample 1, whose texels are 1 to 4. */
GF_FUNCTION float gf_inner_weight(gf_word start, gf_word tap)
{
    gf_window window = gf_window_of(1U, 1U, 2U, start, 1U);
    return gf_weight(window, tap + 1U) / GF_TO_FLOAT(2U * window.radius);
}

GF_FUNCTION gf_word gf_two_inner_chromas(gf_recipe recipe, GF_SOURCE source, gf_word x, gf_word y)
{
    gf_colour none = gf_colour_of(0.0F, 0.0F, 0.0F, 0.0F);
    gf_colour left = none;
    gf_colour right = none;
    for (gf_word i = 0U; i < 6U; i++) {
        gf_colour column = none;
        for (gf_word j = 0U; j < 4U; j++)
            column = gf_add(column, gf_inner_weight(recipe.chroma_y, j),
                            gf_rgba8_at(recipe, source, 2U * x - 1U + i, 2U * y - 1U + j));
        if (i < 4U)
            left = gf_add(left, gf_inner_weight(recipe.chroma_x, i), column);
        if (i >= 2U)
            right = gf_add(right, gf_inner_weight(recipe.chroma_x, i - 2U), column);
    }
    return gf_swap_and_encode(recipe, GF_TO_CBCR8, left) |
           gf_swap_and_encode(recipe, GF_TO_CBCR8, right) << 16U;
}

/* ---- Words ---- */

/* The plane that begins last, but not after this byte. Planes do not overlap. */
GF_FUNCTION gf_plane gf_plane_at(gf_recipe recipe, gf_word address)
{
    gf_plane plane = recipe.first;
    if (recipe.second.to != GF_TO_NOTHING &&
        address - recipe.second.offset < address - plane.offset)
        plane = recipe.second;
    if (recipe.third.to != GF_TO_NOTHING && address - recipe.third.offset < address - plane.offset)
        plane = recipe.third;
    return plane;
}

/* Gaps come out as zeros. */
GF_FUNCTION gf_word gf_any_word(gf_recipe recipe, GF_SOURCE source, gf_word index)
{
    gf_word word = 0U;
    gf_word to = GF_TO_NOTHING;
    gf_word x = 0U;
    gf_word y = 0U;
    gf_word skipped = 0U; /* bytes of the element, which lie in the word before */
    gf_word columns = 0U;
    for (gf_word done = 0U; done < 4U;) {
        if (x >= columns) {
            gf_word address = 4U * index + done;
            gf_plane plane = gf_plane_at(recipe, address);
            to = plane.to;
            y = (address - plane.offset) / plane.pitch;
            gf_word within = address - plane.offset - y * plane.pitch;
            x = within / gf_bytes_of(to);
            skipped = within - x * gf_bytes_of(to);
            bool inside = address >= plane.offset && y < gf_elements(to, recipe.height);
            columns = inside ? gf_elements(to, recipe.width) : 0U;
        }
        if (x < columns) {
            word |= gf_element(recipe, source, to, x, y) >> (8U * skipped) << (8U * done);
            done += gf_bytes_of(to) - skipped;
            skipped = 0U;
            x++;
        } else {
            done++;
        }
    }
    return word;
}

GF_FUNCTION gf_word gf_result_word(gf_recipe recipe, GF_SOURCE source, gf_word index)
{
    gf_plane plane = gf_plane_at(recipe, 4U * index);
    if (recipe.from == GF_FROM_RGBA8 && recipe.source_width == recipe.width &&
        recipe.source_height == recipe.height && 4U * index >= plane.offset) {
        gf_word y = (4U * index - plane.offset) / plane.pitch;
        gf_word address = 4U * index - plane.offset - y * plane.pitch;
        if (plane.to == GF_TO_Y8 && address + 4U <= recipe.width && y < recipe.height)
            return gf_four_lumas(recipe, source, address, y);
        if (plane.to == GF_TO_CBCR8 && (address & 1U) == 0U && address > 0U &&
            address + 4U < recipe.width && y > 0U && 2U * y + 2U < recipe.height)
            return gf_two_inner_chromas(recipe, source, address >> 1U, y);
    }
    return gf_any_word(recipe, source, index);
}
