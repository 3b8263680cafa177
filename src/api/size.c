#include "base/options.h"

#include <ctype.h>
#include <string.h>

/* Bytes in one `unit`, or 0 if it is none. */
static uint64_t unit_bytes(const char *unit)
{
    static const struct {
        const char *names[3];
        uint64_t bytes;
    } units[] = {
        {{"", "b"}, 1},
        {{"byte", "bytes"}, 1},
        {{"k", "ki", "kib"}, UINT64_C(1) << 10},
        {{"m", "mi", "mib"}, UINT64_C(1) << 20},
        {{"g", "gi", "gib"}, UINT64_C(1) << 30},
        {{"t", "ti", "tib"}, UINT64_C(1) << 40},
        {{"kb"}, UINT64_C(1000)},
        {{"mb"}, UINT64_C(1000000)},
        {{"gb"}, UINT64_C(1000000000)},
        {{"tb"}, UINT64_C(1000000000000)},
    };
    for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
        for (size_t j = 0; j < 3 && units[i].names[j]; j++) {
            if (gf_is_word(unit, strlen(unit), units[i].names[j]))
                return units[i].bytes;
        }
    }
    return 0;
}

static const char *skip_digits(const char *text)
{
    while (isdigit((unsigned char)*text))
        text++;
    return text;
}

/* By hand, because strtod() follows the locale and rounds. */
ferry_status ferry_parse_size(const char *text, size_t *size)
{
    GF_REQUIRE(text);
    GF_REQUIRE(size);
    const char *whole = text;
    while (isspace((unsigned char)*whole))
        whole++;
    const char *point = skip_digits(whole);
    const char *fraction = point + (*point == '.');
    const char *end = skip_digits(fraction);
    uint64_t unit = unit_bytes(end);
    if (!unit || (point == whole && end == fraction))
        return gf_fail(FERRY_ERROR_INVALID,
                       "\"%.64s\" is not a size; write one like 4096, 32M, 32MiB or 1.5 GB", text);
    if (unit == 1 && end != fraction)
        return gf_fail(FERRY_ERROR_INVALID, "\"%.64s\" has a fraction but no unit such as M or GB",
                       text);

    uint64_t part = 0;
    for (const char *digit = end; digit-- > fraction;)
        part = (part + (uint64_t)(*digit - '0') * unit) / 10;
    size_t total = 0;
    bool overflow = false;
    for (const char *digit = whole; digit < point; digit++)
        overflow |= __builtin_mul_overflow(total, 10, &total) ||
                    __builtin_add_overflow(total, *digit - '0', &total);
    if (overflow || __builtin_mul_overflow(total, unit, &total) ||
        __builtin_add_overflow(total, part, &total))
        return gf_fail(FERRY_ERROR_OUT_OF_RANGE, "the size \"%.64s\" is too large", text);
    *size = total;
    return FERRY_OK;
}
