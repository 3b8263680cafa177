#include "base/options.h"

#include "copy/pool.h"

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

static const char *const route_names[] = {"auto", "direct", "staged", "driver"};

const char *ferry_route_name(ferry_route route)
{
    return (size_t)route < GF_COUNT(route_names) ? route_names[route] : "not a ferry_route";
}

ferry_status gf_check_route(ferry_route route, const char *name)
{
    if ((size_t)route >= GF_COUNT(route_names))
        return gf_fail(FERRY_ERROR_INVALID, "%s is %d, which is not a ferry_route", name, route);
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

/* Leaves `*choice` alone if the variable is not set. */
static ferry_status read_choice(const char *name, const char *const *words, size_t count,
                                const char *expected, size_t *choice)
{
    const char *value = gf_variable(name);
    if (!value)
        return FERRY_OK;
    for (*choice = 0; *choice < count; ++*choice) {
        if (gf_is_word(value, strlen(value), words[*choice]))
            return FERRY_OK;
    }
    return gf_fail(FERRY_ERROR_INVALID, "%s is \"%.64s\"; expected %s", name, value, expected);
}

typedef struct budget {
    const char *variable;
    const char *field;
    size_t preset;
    size_t least;
} budget;

static const budget staging = {"GPUFERRY_STAGING", "ferry_open_options.staging_bytes", 128 * GF_MIB,
                               256 * GF_KIB};
static const budget frames = {"GPUFERRY_FRAMES", "ferry_open_options.frame_bytes", 512 * GF_MIB,
                              GF_MIB};

static ferry_status read_budget(const budget *kind, size_t option, size_t *bytes)
{
    const char *value = option ? NULL : gf_variable(kind->variable);
    *bytes = option ? option : kind->preset;
    if (value && ferry_parse_size(value, bytes) != FERRY_OK)
        return gf_fail(FERRY_ERROR_INVALID, "%s: %s", kind->variable, ferry_last_error());
    if (*bytes < kind->least)
        return gf_fail(FERRY_ERROR_INVALID, "%s is %zu bytes; the least is %zu KiB",
                       value ? kind->variable : kind->field, *bytes, kind->least / GF_KIB);
    return FERRY_OK;
}

/* torchrun starts a process for each GPU, and gives them all the same CPUs. */
static unsigned local_ranks(void)
{
    const char *value = gf_variable("LOCAL_WORLD_SIZE");
    size_t ranks = 0;
    return value && gf_parse_count(value, 4096, &ranks) && ranks > 0 ? (unsigned)ranks : 1;
}

static ferry_status read_threads(uint32_t option, unsigned *threads)
{
    const char *value = option ? NULL : gf_variable("GPUFERRY_THREADS");
    size_t count = option;
    if (option > GF_POOL_MAX_WORKERS)
        return gf_fail(FERRY_ERROR_INVALID, "ferry_open_options.threads is %u; the most is %d",
                       option, GF_POOL_MAX_WORKERS);
    if (value && !gf_is_word(value, strlen(value), "auto") &&
        !gf_parse_count(value, GF_POOL_MAX_WORKERS, &count))
        return gf_fail(FERRY_ERROR_INVALID,
                       "GPUFERRY_THREADS is \"%.64s\"; expected auto or a whole number up to %d",
                       value, GF_POOL_MAX_WORKERS);
    *threads = count ? (unsigned)count : gf_pool_default_workers(local_ranks());
    return FERRY_OK;
}

static ferry_status read_route(ferry_route option, ferry_route *route)
{
    GF_TRY(gf_check_route(option, "ferry_open_options.route"));
    size_t choice = option;
    if (option == FERRY_ROUTE_AUTO)
        GF_TRY(read_choice("GPUFERRY_ROUTE", route_names, GF_COUNT(route_names),
                           "auto, direct, staged or driver", &choice));
    *route = (ferry_route)choice;
    return FERRY_OK;
}

static ferry_status read_huge_pages(ferry_switch option, bool *on)
{
    static const char *const off_then_on[] = {"0", "1", "off", "on", "no", "yes", "false", "true"};
    if ((unsigned)option > FERRY_SWITCH_OFF)
        return gf_fail(FERRY_ERROR_INVALID,
                       "ferry_open_options.huge_pages is %d, which is not a ferry_switch", option);
    size_t choice = option == FERRY_SWITCH_ON;
    if (option == FERRY_SWITCH_DEFAULT)
        GF_TRY(read_choice("GPUFERRY_HUGE_PAGES", off_then_on, GF_COUNT(off_then_on), "on or off",
                           &choice));
    *on = choice % 2;
    return FERRY_OK;
}

static ferry_status apply_log_level(void)
{
    static const char *const levels[] = {"off", "error", "info", "debug", "0", "1", "2", "3"};
    size_t choice = GF_LOG_OFF;
    GF_TRY(read_choice("GPUFERRY_LOG", levels, GF_COUNT(levels), "off, error, info or debug",
                       &choice));
    gf_log_set_level((gf_log_level)(choice % 4));
    return FERRY_OK;
}

ferry_status gf_settings_read(const ferry_open_options *options, gf_settings *settings)
{
    ferry_open_options given;
    GF_TRY(GF_READ_STRUCT(ferry_open_options, &given, options));
    GF_TRY(gf_check_no_extension(given.next, "ferry_open_options"));
    GF_TRY(gf_check_flags(given.flags, 0, "ferry_open_options.flags"));
    GF_TRY(read_budget(&staging, given.staging_bytes, &settings->staging_bytes));
    GF_TRY(read_budget(&frames, given.frame_bytes, &settings->frame_bytes));
    GF_TRY(read_threads(given.threads, &settings->threads));
    GF_TRY(read_route(given.route, &settings->route));
    GF_TRY(read_huge_pages(given.huge_pages, &settings->huge_pages));
    return apply_log_level();
}
