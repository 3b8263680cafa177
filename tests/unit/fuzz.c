/* The parsers of what people type, on mutations of what they might. */
#include "support/test.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* From malloc(), with no byte to spare, so that a sanitizer sees any read past it. */
static char *mutation_of(const char *original, uint64_t *seed)
{
    static const char likely[] = "0123456789 .,:-+eEkKmMgGtTiIbB%\t\n";
    char text[128];
    size_t length = (size_t)snprintf(text, sizeof text, "%s", original);
    for (size_t edits = 1 + random_below(seed, 4); edits-- > 0;) {
        size_t at = random_below(seed, length + 1);
        size_t cut = at < length && next_random(seed) % 2;
        size_t added = random_size(seed, 24) * (next_random(seed) % 3 > 0);
        memmove(text + at + added, text + at + cut, length - at - cut + 1);
        memset(text + at,
               next_random(seed) % 8 ? likely[random_below(seed, sizeof likely - 1)]
                                     : 1 + (int)random_below(seed, 255),
               added);
        length += added - cut;
    }
    return memcpy(malloc(length + 1), text, length + 1);
}

/* By another road: floating point, which is exact enough to catch any wrong digit or unit. */
static void assert_means(const char *text, size_t size)
{
    char *unit = NULL;
    long double value = strtold(text, &unit);
    while (isspace((unsigned char)*unit))
        unit++;
    static const char prefixes[] = "kmgt";
    const char *prefix = *unit ? strchr(prefixes, tolower((unsigned char)*unit)) : NULL;
    for (ptrdiff_t power = prefix ? prefix - prefixes + 1 : 0; power > 0; power--)
        value *= tolower((unsigned char)unit[1]) == 'b' ? 1000 : 1024;
    long double error = value - (long double)size;
    if (error > 1 + value * 1e-8L || -error > 1 + value * 1e-8L)
        fail_msg("\"%s\" was read as %zu", text, size);
}

TEST(a_mutated_size_is_read_rightly_or_refused_with_a_cause)
{
    const char *const originals[] = {"4096", "32M", "32MiB", "1.5 GB", " .5k ", "16777215T"};
    uint64_t seed = 1;
    size_t accepted = 0;
    for (size_t round = 0; round < 200000; round++) {
        char *text = mutation_of(originals[round % COUNT(originals)], &seed);
        size_t size = 7;
        ferry_status status = ferry_parse_size(text, &size);
        accepted += status == FERRY_OK;
        if (status == FERRY_OK)
            assert_means(text, size);
        else
            assert_true(size == 7 && *ferry_last_error() &&
                        (status == FERRY_ERROR_INVALID || status == FERRY_ERROR_OUT_OF_RANGE));
        free(text);
    }
    assert_in_range(accepted, 10000, 190000);
}

TEST(a_mutated_device_name_opens_no_device)
{
    uint64_t seed = 1;
    for (size_t round = 0; round < 1000; round++) { /* a name has every API list its devices */
        char *text = mutation_of(round % 2 ? "cuda:9876543" : " OpenCL : 9876543 ", &seed);
        ferry_context *context = NULL;
        ferry_status status =
            ferry_open(&(ferry_open_options){sizeof(ferry_open_options), .device = text}, &context);
        if (status != FERRY_ERROR_NO_DEVICE)
            assert_fails(status, FERRY_ERROR_INVALID, "expected");
        assert_null(context);
        free(text);
    }
}
