/* Describing the host and its devices, and opening one by name. */
#include "api/api.h"
#include "api/selector.h"
#include "os/mappings.h"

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

static ferry_status choose(const ferry_open_options *options, gf_selection *chosen)
{
    bool in_code = options && options->device && *options->device;
    const char *name = in_code ? options->device : gf_variable("GPUFERRY_DEVICE");
    ferry_status status = gf_select_device(gf_backends, gf_backend_count, name, chosen);
    if (status != FERRY_OK && name)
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

    gf_selection chosen = {0};
    GF_TRY(choose(options, &chosen));
    gf_device *device = NULL;
    GF_TRY(chosen.backend->open(chosen.index, &device));
    return gf_context_create(device, NULL, options, context);
}
