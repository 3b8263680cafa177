/* Describing the host and its devices, and opening one by name. */
#include "api/api.h"
#include "os/mappings.h"

#include <stdio.h>
#include <string.h>

ferry_status ferry_host_describe(ferry_host_info *info)
{
    GF_REQUIRE(info);
    size_t memlock = gf_memlock_limit();
    ferry_host_info ours = {.usable_cpus = gf_usable_cpus(),
                            .cpu_quota = gf_cgroup_cpu_quota(""),
                            .memlock_bytes = memlock == SIZE_MAX ? UINT64_MAX : memlock};
    return GF_WRITE_STRUCT(ferry_host_info, info, &ours);
}

ferry_status ferry_device_describe(size_t index, ferry_device_info *info)
{
    GF_REQUIRE(info);
    GF_TRY(gf_process_check());
    size_t entries = 0;
    for (size_t api = 0; api < gf_backend_count; api++) {
        ferry_device_info entry = {0};
        for (size_t device = 0; entry.status == FERRY_OK; device++) {
            if (gf_backend_describe(gf_backends[api], device, &entry) == FERRY_ERROR_OUT_OF_RANGE)
                break;
            if (entries++ == index)
                return GF_WRITE_STRUCT(ferry_device_info, info, &entry);
        }
    }
    return gf_fail(FERRY_ERROR_OUT_OF_RANGE, "the device list has %zu entries, and no entry %zu",
                   entries, index);
}

typedef struct choice {
    const gf_backend *backend;
    size_t index;
} choice;

static void append(char *text, size_t capacity, const char *separator, const char *addition)
{
    size_t used = strlen(text);
    snprintf(text + used, capacity - used, "%s%s", used ? separator : "", addition);
}

/* The first GPU of `count` back ends, or else their first device. */
static ferry_status choose_best(const gf_backend *const *backends, size_t count, choice *chosen)
{
    char reasons[GF_MESSAGE_MAX] = "";
    *chosen = (choice){0};
    for (size_t api = 0; api < count; api++) {
        ferry_device_info info;
        for (size_t index = 0; gf_backend_describe(backends[api], index, &info) == FERRY_OK;
             index++) {
            if (!chosen->backend || info.kind == FERRY_DEVICE_GPU)
                *chosen = (choice){backends[api], index};
            if (info.kind == FERRY_DEVICE_GPU)
                return FERRY_OK;
        }
        append(reasons, sizeof reasons, "; ", info.api);
        append(reasons, sizeof reasons, ": ", info.reason);
    }
    return chosen->backend ? FERRY_OK : gf_fail(FERRY_ERROR_NO_DEVICE, "no device: %s", reasons);
}

static ferry_status choose_named(const char *name, choice *chosen)
{
    size_t length = strcspn(name, ":");
    char apis[96] = "";
    for (size_t api = 0; api < gf_backend_count; api++) {
        append(apis, sizeof apis, ", ", gf_backends[api]->name);
        if (!gf_is_word(name, length, gf_backends[api]->name))
            continue;
        if (name[length] == '\0')
            return choose_best(&gf_backends[api], 1, chosen);

        chosen->backend = gf_backends[api];
        if (!gf_parse_count(name + length + 1, INT32_MAX, &chosen->index))
            return gf_fail(FERRY_ERROR_INVALID, "expected a device number after the colon");
        ferry_device_info info;
        if (gf_backend_describe(chosen->backend, chosen->index, &info) != FERRY_OK)
            return gf_fail(FERRY_ERROR_NO_DEVICE, "%s", info.reason);
        return FERRY_OK;
    }
    return gf_fail(FERRY_ERROR_INVALID, "expected one of %s, with or without :NUMBER", apis);
}

static ferry_status choose(const ferry_open_options *options, choice *chosen)
{
    bool in_code = options && options->device && *options->device;
    const char *name = in_code ? options->device : gf_variable("GPUFERRY_DEVICE");
    if (!name || gf_is_word(name, strlen(name), "auto"))
        return choose_best(gf_backends, gf_backend_count, chosen);
    ferry_status status = choose_named(name, chosen);
    if (status != FERRY_OK)
        gf_set_error("%s is \"%.64s\": %s", in_code ? "the device" : "GPUFERRY_DEVICE", name,
                     ferry_last_error());
    return status;
}

ferry_status ferry_open(const ferry_open_options *options, ferry_context **context)
{
    GF_REQUIRE(context);
    *context = NULL;
    GF_TRY(gf_process_check());
    gf_settings settings;
    GF_TRY(gf_settings_read(options, &settings)); /* before the slow work of loading drivers */

    choice chosen = {0};
    GF_TRY(choose(options, &chosen));
    gf_device *device = NULL;
    GF_TRY(chosen.backend->open(chosen.index, &device));
    return gf_context_create(device, NULL, options, context);
}
