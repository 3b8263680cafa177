/* A device filters each sample on its own. A CPU does better to take one axis at a time, over runs
 * of texels that stay in its first-level cache, in loops that the compiler can vectorise. */
#include "copy/conversion.h"

#include "os/os.h"

#include <string.h>

#define RUN 512U  /* texels */
#define TILE 240U /* elements, so that the texels behind unscaled chroma are one run */

typedef struct channels {
    float r[RUN], g[RUN], b[RUN], a[RUN];
} channels;

/* ---- Down the columns ---- */

/* With constants for all but the last four, this becomes a loop for one format. */
GF_FUNCTION void add_texels_as(gf_word from, size_t bytes, bool adds, bool with_alpha,
                               channels *restrict sum, const unsigned char *restrict texels,
                               size_t count, float weight)
{
    for (size_t i = 0; i < count; i++) {
        const unsigned char *texel = texels + i * bytes;
        gf_word w = texel[0] | (gf_word)texel[1] << 8, x = 0, y = 0, z = 0;
        if (bytes == 3)
            w |= (gf_word)texel[2] << 16;
        if (bytes >= 4)
            memcpy(&w, texel, sizeof w);
        if (bytes >= 8)
            memcpy(&x, texel + 4, sizeof x);
        if (bytes >= 16) {
            memcpy(&y, texel + 8, sizeof y);
            memcpy(&z, texel + 12, sizeof z);
        }
        gf_colour colour = gf_decode(from, w, x, y, z);
        sum->r[i] = adds ? sum->r[i] + weight * colour.r : weight * colour.r;
        sum->g[i] = adds ? sum->g[i] + weight * colour.g : weight * colour.g;
        sum->b[i] = adds ? sum->b[i] + weight * colour.b : weight * colour.b;
        if (with_alpha)
            sum->a[i] = adds ? sum->a[i] + weight * colour.a : weight * colour.a;
    }
}

GF_FUNCTION void add_texels(const gf_recipe *recipe, bool adds, bool with_alpha, channels *sum,
                            const unsigned char *texels, size_t count, float weight)
{
    /* Only the usual source is worth loops that do the least. */
    if (recipe->from == GF_FROM_RGBA8 && !with_alpha) {
        if (adds)
            add_texels_as(GF_FROM_RGBA8, 4, true, false, sum, texels, count, weight);
        else
            add_texels_as(GF_FROM_RGBA8, 4, false, false, sum, texels, count, weight);
        return;
    }
    if (!adds)
        memset(sum, 0, sizeof *sum);
#define SOURCE(name, bytes)                                               \
    if (recipe->from == GF_FROM_##name && recipe->texel_bytes == (bytes)) \
    add_texels_as(GF_FROM_##name, bytes, true, true, sum, texels, count, weight)
    SOURCE(RGBA8, 4);
    SOURCE(RGB8, 3);
    SOURCE(RGB8, 4); /* as OpenGL ES may read it */
    SOURCE(RGB10A2, 4);
    SOURCE(RGB565, 2);
    SOURCE(RG11B10F, 4);
    SOURCE(RGBA16, 8);
    SOURCE(RGBA16F, 8);
    SOURCE(RGBA32F, 16);
}

GF_FUNCTION float total_of(gf_window window)
{
    float total = 0;
    for (gf_word texel = window.first; texel < window.end; texel++)
        total += gf_weight(window, texel);
    return total;
}

GF_FUNCTION void filter_rows(const gf_recipe *recipe, gf_rows source, gf_window rows,
                             bool with_alpha, gf_word left, gf_word count, channels *run)
{
    float scale = 1 / total_of(rows);
    for (gf_word row = rows.first; row < rows.end; row++) {
        const unsigned char *texels = source.start + gf_source_row(*recipe, row) * source.pitch +
                                      (size_t)left * recipe->texel_bytes;
        add_texels(recipe, row > rows.first, with_alpha, run, texels, count,
                   gf_weight(rows, row) * scale);
    }
}

/* That function, compiled once for each instruction set. */
typedef void row_filter(const gf_recipe *recipe, gf_rows source, gf_window rows, bool with_alpha,
                        gf_word left, gf_word count, channels *run);

/* ---- Along the row ---- */

/* Adds the part of a window that lies in a run. */
GF_FUNCTION void add_columns(gf_window columns, const channels *run, gf_word left, gf_word right,
                             bool with_alpha, channels *tile, size_t i, float *total)
{
    gf_colour sum = {0};
    float weights = 0;
    for (gf_word x = GF_MAX(columns.first, left); x < GF_MIN(columns.end, right); x++) {
        float weight = gf_weight(columns, x);
        sum.r += weight * run->r[x - left];
        sum.g += weight * run->g[x - left];
        sum.b += weight * run->b[x - left];
        sum.a += with_alpha ? weight * run->a[x - left] : 0;
        weights += weight;
    }
    tile->r[i] += sum.r;
    tile->g[i] += sum.g;
    tile->b[i] += sum.b;
    tile->a[i] += sum.a;
    *total += weights;
}

/* Every window that no edge cuts has the same three or four weights. */
GF_FUNCTION void halve(float *restrict result, const float *restrict run, gf_window columns,
                       size_t count)
{
    float scale = 1 / total_of(columns);
    float weights[4] = {0};
    for (gf_word x = columns.first; x < columns.end; x++)
        weights[x - columns.first] = gf_weight(columns, x) * scale;
    for (size_t i = 0; i < count; i++)
        result[i] = weights[0] * run[2 * i] + weights[1] * run[2 * i + 1] +
                    weights[2] * run[2 * i + 2] + weights[3] * run[2 * i + 3];
}

GF_FUNCTION void scale_columns(row_filter *filter, const gf_recipe *recipe, gf_rows source,
                               gf_word to, gf_window rows, gf_word first, gf_word count,
                               channels *tile)
{
    channels run;
    gf_window windows[TILE];
    float totals[TILE] = {0};
    for (gf_word i = 0; i < count; i++) {
        windows[i] = gf_columns_of(*recipe, to, first + i);
        tile->r[i] = tile->g[i] = tile->b[i] = tile->a[i] = 0;
    }
    gf_word end = gf_columns_of(*recipe, to, first + count - 1).end;
    for (gf_word left = gf_columns_of(*recipe, to, first).first, i = 0; left < end; left += RUN) {
        gf_word right = GF_MIN(left + RUN, end);
        filter(recipe, source, rows, to == GF_TO_RGBA8, left, right - left, &run);
        while (i < count && windows[i].end <= left)
            i++;
        for (gf_word j = i; j < count && windows[j].first < right; j++)
            add_columns(windows[j], &run, left, right, to == GF_TO_RGBA8, tile, j, &totals[j]);
    }
    for (gf_word i = 0; i < count; i++) {
        float scale = 1 / totals[i];
        tile->r[i] *= scale;
        tile->g[i] *= scale;
        tile->b[i] *= scale;
        tile->a[i] *= scale;
    }
}

/* Filters some elements from `first` on, and gives their number. */
GF_FUNCTION gf_word filter_tile(row_filter *filter, const gf_recipe *recipe, gf_rows source,
                                gf_word to, gf_window rows, gf_word first, channels *tile)
{
    gf_word left = gf_elements(to, recipe->width) - first;
    gf_word spanned = gf_spacing(to) * recipe->source_width;
    if (spanned == recipe->width && gf_spacing(to) == 1) {
        filter(recipe, source, rows, to == GF_TO_RGBA8, first, GF_MIN(left, RUN), tile);
        return GF_MIN(left, RUN);
    }
    bool halves = spanned == 2 * recipe->width;
    if (!halves || first == 0 || left <= 2) {
        gf_word count = halves ? 1 : GF_MIN(left, TILE);
        scale_columns(filter, recipe, source, to, rows, first, count, tile);
        return count;
    }
    channels run;
    gf_word count = GF_MIN(left - 2, TILE);
    gf_window columns = gf_columns_of(*recipe, to, first);
    filter(recipe, source, rows, to == GF_TO_RGBA8, columns.first, 2 * count + 2, &run);
    halve(tile->r, run.r, columns, count);
    halve(tile->g, run.g, columns, count);
    halve(tile->b, run.b, columns, count);
    if (to == GF_TO_RGBA8)
        halve(tile->a, run.a, columns, count);
    return count;
}

/* ---- Elements ---- */

GF_FUNCTION void encode_as(gf_word to, gf_recipe recipe, const channels *restrict tile,
                           size_t count, unsigned char *restrict elements)
{
    const float *red = recipe.swaps ? tile->b : tile->r;
    const float *blue = recipe.swaps ? tile->r : tile->b;
    for (size_t i = 0; i < count; i++) {
        gf_colour colour = {red[i], tile->g[i], blue[i], to == GF_TO_RGBA8 ? tile->a[i] : 1};
        gf_word word = gf_encode(recipe, to, colour);
        uint16_t pair = (uint16_t)word;
        if (gf_bytes_of(to) == 4)
            memcpy(elements + 4 * i, &word, sizeof word);
        else if (gf_bytes_of(to) == 2)
            memcpy(elements + 2 * i, &pair, sizeof pair);
        else
            for (size_t byte = 0; byte < gf_bytes_of(to); byte++)
                elements[gf_bytes_of(to) * i + byte] = (unsigned char)(word >> 8 * byte);
    }
}

GF_FUNCTION void encode(const gf_recipe *recipe, gf_word to, const channels *tile, gf_word first,
                        gf_word count, unsigned char *row)
{
#define PLANE(name)         \
    if (to == GF_TO_##name) \
    encode_as(GF_TO_##name, *recipe, tile, count, row + (size_t)first * gf_bytes_of(to))
    PLANE(RGBA8);
    PLANE(RGB8);
    PLANE(Y8);
    PLANE(Y10);
    PLANE(CB8);
    PLANE(CR8);
    PLANE(CBCR8);
    PLANE(CBCR10);
}

GF_FUNCTION void convert_depth_as(gf_word from, gf_recipe recipe,
                                  const unsigned char *restrict texels, unsigned char *restrict row)
{
    if (recipe.source_width == recipe.width && recipe.texel_bytes == 4) {
        for (size_t x = 0; x < recipe.width; x++) {
            gf_word word = 0;
            memcpy(&word, texels + 4 * x, sizeof word);
            word = gf_decode_depth(from, word);
            memcpy(row + 4 * x, &word, sizeof word);
        }
        return;
    }
    for (gf_word x = 0; x < recipe.width; x++) {
        size_t column = gf_nearest(recipe.source_width, recipe.width, x);
        gf_word word = 0;
        memcpy(&word, texels + column * recipe.texel_bytes, from == GF_FROM_D16 ? 2 : 4);
        word = gf_decode_depth(from, word);
        memcpy(row + (size_t)4 * x, &word, sizeof word);
    }
}

GF_FUNCTION void convert_depth(const gf_recipe *recipe, gf_rows source, gf_word y,
                               unsigned char *row)
{
    gf_word nearest = gf_source_row(*recipe, gf_nearest(recipe->source_height, recipe->height, y));
#define DEPTH(name)                     \
    if (recipe->from == GF_FROM_##name) \
    convert_depth_as(GF_FROM_##name, *recipe, source.start + nearest * source.pitch, row)
    DEPTH(D16);
    DEPTH(D24_LOW);
    DEPTH(D24_HIGH);
    DEPTH(D24_FRACTION);
    DEPTH(D32);
    DEPTH(D32F);
}

/* Row `y` of one plane, and of the next too if that has the other half of the same chroma. */
GF_FUNCTION void convert_row(row_filter *filter, const gf_recipe *recipe, gf_rows source,
                             gf_word to, const gf_rows *plane, gf_word y)
{
    if (to == GF_TO_DEPTH) {
        convert_depth(recipe, source, y, plane->start + y * plane->pitch);
        return;
    }
    channels tile;
    gf_window rows = gf_rows_of(*recipe, to, y);
    for (gf_word x = 0, count = 0; x < gf_elements(to, recipe->width); x += count) {
        count = filter_tile(filter, recipe, source, to, rows, x, &tile);
        for (gf_word i = 0; i < (to == GF_TO_CB8 ? 2 : 1); i++)
            encode(recipe, to + i, &tile, x, count, plane[i].start + y * plane[i].pitch);
    }
}

typedef void row_function(const gf_recipe *recipe, gf_rows source, gf_word to, const gf_rows *plane,
                          gf_word y);

/* NOLINTBEGIN(bugprone-macro-parentheses): attributes */
#define DEFINE_ROW_FUNCTION(name, attributes)                                                   \
    attributes __attribute__((noinline)) static void name##_filter(                             \
        const gf_recipe *recipe, gf_rows source, gf_window rows, bool with_alpha, gf_word left, \
        gf_word count, channels *run)                                                           \
    {                                                                                           \
        filter_rows(recipe, source, rows, with_alpha, left, count, run);                        \
    }                                                                                           \
    attributes static void name(const gf_recipe *recipe, gf_rows source, gf_word to,            \
                                const gf_rows *plane, gf_word y)                                \
    {                                                                                           \
        convert_row(name##_filter, recipe, source, to, plane, y);                               \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

DEFINE_ROW_FUNCTION(plain_row, )

/* GCC cannot align Windows' stack for wide vectors. */
#if defined(__x86_64__) && !defined(_WIN32)
DEFINE_ROW_FUNCTION(avx2_row, __attribute__((target("avx2,fma"))))

static row_function *best_row_function(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? avx2_row : plain_row;
}
#else
static row_function *best_row_function(void)
{
    return plain_row;
}
#endif

void gf_convert_rows(const gf_recipe *recipe, gf_rows source, const gf_rows planes[3],
                     gf_word first, gf_word end)
{
    row_function *convert = best_row_function();
    for (gf_word y = first; y < end; y++) {
        convert(recipe, source, recipe->first.to, &planes[0], y);
        if (y % 2 == 0 && recipe->second.to != GF_TO_NOTHING)
            convert(recipe, source, recipe->second.to, &planes[1], y / 2);
    }
}
