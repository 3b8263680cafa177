#include "base/options.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define LARGEST_STRUCT 4096
#define SPACES " \t\r\n"

static ferry_status read_struct_size(const void *theirs, size_t oldest, const char *type,
                                     size_t *size)
{
    memcpy(size, theirs, sizeof *size);
    if (*size < oldest || *size > LARGEST_STRUCT)
        return gf_fail(FERRY_ERROR_INVALID, "%s.struct_size is %zu; set it to sizeof(%s)", type,
                       *size, type);
    return FERRY_OK;
}

ferry_status gf_read_struct(void *ours, size_t size, const void *theirs, size_t oldest,
                            const char *type)
{
    memset(ours, 0, size);
    if (!theirs)
        return FERRY_OK;
    size_t their_size = 0;
    GF_TRY(read_struct_size(theirs, oldest, type, &their_size));
    for (size_t i = size; i < their_size; i++) {
        if (((const unsigned char *)theirs)[i])
            return gf_fail(FERRY_ERROR_UNSUPPORTED,
                           "%s sets a field at byte %zu, which gpuferry %s does not have", type, i,
                           ferry_version());
    }
    memcpy(ours, theirs, GF_MIN(size, their_size));
    return FERRY_OK;
}

ferry_status gf_write_struct(void *theirs, const void *ours, size_t size, size_t oldest,
                             const char *type)
{
    size_t their_size = 0;
    GF_TRY(read_struct_size(theirs, oldest, type, &their_size));
    memset(theirs, 0, their_size);
    memcpy(theirs, ours, GF_MIN(size, their_size));
    memcpy(theirs, &their_size, sizeof their_size);
    return FERRY_OK;
}

ferry_status gf_check_flags(uint64_t flags, uint64_t known, const char *name)
{
    if (flags & ~known)
        return gf_fail(FERRY_ERROR_INVALID, "%s has the unknown bits 0x%" PRIx64, name,
                       flags & ~known);
    return FERRY_OK;
}

ferry_status gf_check_no_extension(const ferry_extension *next, const char *type)
{
    if (next)
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "%s.next has an extension of the unknown type %u",
                       type, next->type);
    return FERRY_OK;
}

const char *gf_variable(const char *name)
{
    const char *value = getenv(name);
    return value && value[strspn(value, SPACES)] ? value : NULL;
}

bool gf_is_word(const char *text, size_t length, const char *word)
{
    const char *end = text + length;
    while (text < end && isspace((unsigned char)*text))
        text++;
    while (text < end && isspace((unsigned char)end[-1]))
        end--;
    /* Not tolower(), which follows the application's locale. */
    while (text < end && (*text >= 'A' && *text <= 'Z' ? *text - 'A' + 'a' : *text) == *word) {
        text++;
        word++;
    }
    return text == end && *word == '\0';
}

bool gf_parse_count(const char *text, size_t largest, size_t *count)
{
    text += strspn(text, SPACES);
    if (!isdigit((unsigned char)*text))
        return false;
    char *rest = NULL;
    unsigned long long value = strtoull(text, &rest, 10);
    *count = (size_t)value;
    return value <= largest && rest[strspn(rest, SPACES)] == '\0';
}

const char *const gf_route_names[] = {"auto", "direct", "staged", "driver"};

const char *ferry_route_name(ferry_route route)
{
    return (size_t)route < GF_COUNT(gf_route_names) ? gf_route_names[route] : "not a ferry_route";
}

ferry_status gf_check_route(ferry_route route, const char *name)
{
    if ((size_t)route >= GF_COUNT(gf_route_names))
        return gf_fail(FERRY_ERROR_INVALID, "%s is %d, which is not a ferry_route", name, route);
    return FERRY_OK;
}

ferry_status gf_check_host_range(const void *host, size_t size)
{
    if (!host && size > 0)
        return gf_fail(FERRY_ERROR_INVALID, "the host address is NULL, for %zu bytes", size);
    if (size > UINTPTR_MAX - (uintptr_t)host)
        return gf_fail(FERRY_ERROR_OUT_OF_RANGE,
                       "%zu bytes at host address %p overflow the address space", size, host);
    return FERRY_OK;
}
