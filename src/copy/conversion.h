/* Conversions on the CPU, and the recipe that describes one to the CPU or a device. */
#ifndef GF_CONVERSION_H
#define GF_CONVERSION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef uint32_t gf_word;

typedef union gf_float_bits {
    float number;
    gf_word word;
} gf_float_bits;

/* NOLINTBEGIN(bugprone-macro-parentheses): declarators */
#define GF_STRUCT(name)       \
    typedef struct name name; \
    struct name
/* NOLINTEND(bugprone-macro-parentheses) */
#define GF_FUNCTION static inline __attribute__((always_inline))
/* By way of a signed integer, which every vector unit can convert. */
#define GF_TO_FLOAT(word) ((float)(int32_t)(word))
#define GF_TO_WORD(number) ((gf_word)(int32_t)(number))
#define GF_AS_FLOAT(bits) ((gf_float_bits){.word = (bits)}.number)
#define GF_AS_WORD(value) ((gf_float_bits){.number = (value)}.word)

#include "copy/conversion_math.h"

static inline bool gf_recipes_are_equal(const gf_recipe *a, const gf_recipe *b)
{
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the same bits are what is meant */
    return memcmp(a, b, sizeof *a) == 0;
}

/* Rows in host memory. */
typedef struct gf_rows {
    unsigned char *start;
    size_t pitch;
} gf_rows;

/* Makes pixel rows [first, end) of every plane, where `first` is even. The recipe's own offsets and
 * pitches are not used. */
void gf_convert_rows(const gf_recipe *recipe, gf_rows source, const gf_rows planes[3],
                     gf_word first, gf_word end);

#endif
