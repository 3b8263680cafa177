/* The settings that a context's options and the environment make together. */
#include "api/api.h"

#include <string.h>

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

/* torchrun starts a process for each GPU. */
static unsigned local_ranks(void)
{
    const char *value = gf_variable("LOCAL_WORLD_SIZE");
    size_t ranks = 0;
    return value && gf_parse_count(value, 4096, &ranks) && ranks > 0 ? (unsigned)ranks : 1;
}

static unsigned own_cpus(void)
{
    unsigned ranks = local_ranks();
    if (ranks == 1)
        return gf_usable_cpus();
    gf_cpu_set cpus;
    gf_job_cpus(&cpus);
    unsigned count = gf_cpu_count(&cpus);
    return gf_pool_share_of_cpus(ranks, count ? count : gf_usable_cpus(), gf_launcher_cpus(),
                                 gf_cgroup_cpu_quota(""));
}

static ferry_status read_threads(uint32_t option, gf_settings *settings)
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
    settings->threads = count ? (unsigned)count : gf_pool_default_workers(own_cpus());
    settings->one_cpu = count == 0 && gf_usable_cpus() == 1;
    return FERRY_OK;
}

static ferry_status read_route(ferry_route option, ferry_route *route)
{
    GF_TRY(gf_check_route(option, "ferry_open_options.route"));
    size_t choice = option;
    if (option == FERRY_ROUTE_AUTO)
        GF_TRY(read_choice("GPUFERRY_ROUTE", gf_route_names, GF_COUNT(gf_route_names),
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
    GF_TRY(read_threads(given.threads, settings));
    GF_TRY(read_route(given.route, &settings->route));
    GF_TRY(read_huge_pages(given.huge_pages, &settings->huge_pages));
    return apply_log_level();
}
