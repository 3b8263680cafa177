#include "doctor/doctor.h"

#include "commands.h"
#include "support/arguments.h"
#include "support/failure.h"
#include "support/json.h"
#include "support/progress.h"
#include "support/text.h"

#include <stdio.h>
#include <string.h>

/* clang-format off */
static const char usage[] =
    "Usage: gpuferry doctor [OPTION]...\n"
    "Examines this machine and each GPU, and says what would make copies faster. If there is no "
    "GPU, it examines the devices that run on the CPU.\n\n"
    "--device DEVICE\tExamine only this device. Give an API (cuda, vk, gl), a number (0), both "
    "(opencl:1), or part of its name (amd). GPUFERRY_DEVICE does the same.\n"
    JSON_HELP;
/* clang-format on */

#define INDENT 15
#define MOST_DEVICES 64

static void print_findings(const findings *list)
{
    for (const finding *item = list->items; item < list->items + list->count; item++) {
        char text[sizeof item->text + sizeof item->advice];
        bool advises = strcmp(item->advice, NOTHING_TO_DO) != 0;
        snprintf(text, sizeof text, "%s%s%s", item->text, advises ? " " : "",
                 advises ? item->advice : "");
        printf("%c %-*s", item->is_problem ? '!' : ' ', INDENT - 2, item->topic);
        print_paragraph(text, INDENT, TEXT_COLUMNS);
    }
}

static const char *meaning_of(ferry_verdict verdict)
{
    return verdict == FERRY_VERDICT_MIRRORED   ? "Kernels use a copy"
           : verdict == FERRY_VERDICT_IN_PLACE ? "Kernels use it through a cache"
                                               : "It is not known what kernels use";
}

static void print_device(const host_facts *host, const device_facts *device)
{
    findings list = judge_device(host, device);
    putchar('\n');
    print_device_heading(&device->info);
    print_findings(&list);
    const sharing_facts *rows = device->sharing;
    if (device->sharing_count > 0)
        printf("\n%*s%-23s %-9s %s\n", INDENT, "", "memory", "verdict", "kernel reads, GB/s");
    for (size_t i = 0; i < device->sharing_count; i++) {
        const ferry_share_info *info = &rows[i].info;
        printf("%*s%-23s %-9s %s\n", INDENT, "", rows[i].memory, ferry_verdict_name(info->verdict),
               figure_text(rows[i].read_speed).text);
        if (info->verdict == FERRY_VERDICT_COHERENT ||
            (i > 0 && strcmp(info->reason, rows[i - 1].info.reason) == 0))
            continue;
        char text[sizeof info->reason + 64];
        snprintf(text, sizeof text, "%s: %s.", meaning_of(info->verdict), info->reason);
        printf("%*s", INDENT + 2, "");
        print_paragraph(text, INDENT + 2, TEXT_COLUMNS);
    }
}

static json *json_findings(findings list)
{
    json *items = json_make("[]");
    for (const finding *item = list.items; item < list.items + list.count; item++)
        json_add(items, json_make("{ss sb ss ss}", "topic", item->topic, "problem",
                                  item->is_problem, "text", item->text, "advice", item->advice));
    return items;
}

static json *json_known(long long value, bool known)
{
    return known ? json_make("I", value) : json_make("n");
}

static json *json_speeds(const device_facts *device, direction way)
{
    return json_make("{sf sf sf sf}", "pinned_gb_per_second", device->pinned_speeds[way],
                     "driver_gb_per_second", device->driver_speeds[way], "gpuferry_gb_per_second",
                     device->gpuferry_speeds[way], "driver_share_in_call",
                     device->blocked_shares[way]);
}

static json *json_examined(const host_facts *host, const device_facts *device)
{
    json *entry = json_make("{so so}", "device", json_device(&device->info), "findings",
                            json_findings(judge_device(host, device)));
    if (*device->failure)
        return entry;
    const link_facts *link = &device->link;
    json_put(entry, "link",
             json_make("{so so so}", "generation", json_known(link->generation, link->generation),
                       "lanes", json_known(link->lanes, link->lanes), "numa_node",
                       json_known(link->numa_node, link->numa_node >= 0)));
    json_put(entry, "download", json_speeds(device, DOWNLOAD));
    json_put(entry, "upload", json_speeds(device, UPLOAD));
    json_put(entry, "overlap",
             device->has_kernels ? json_make("f", device->overlap) : json_make("n"));
    json *sharing = json_make("[]");
    for (const sharing_facts *row = device->sharing; row < device->sharing + device->sharing_count;
         row++)
        json_add(sharing, json_make("{ss ss ss ss sf}", "memory", row->memory, "kind",
                                    ferry_memory_kind_name(row->info.kind), "verdict",
                                    ferry_verdict_name(row->info.verdict), "reason",
                                    row->info.reason, "read_gb_per_second", row->read_speed));
    json_put(entry, "sharing", sharing);
    return entry;
}

static json *json_host(const host_facts *host, findings list)
{
    const ferry_host_info *limits = &host->limits;
    return json_make(
        "{sI so so ss? sI so}", "usable_cpus", (long long)limits->usable_cpus, "cpu_quota",
        json_known(limits->cpu_quota, limits->cpu_quota), "memlock_bytes",
        json_known((long long)limits->memlock_bytes, limits->memlock_bytes != UINT64_MAX),
        "huge_pages", *host->huge_pages ? host->huge_pages : NULL, "numa_nodes",
        (long long)host->numa_nodes, "findings", json_findings(list));
}

/* A CPU that poses as a device is of interest only where there is no GPU. */
static size_t choose_devices(const char *named, device_facts chosen[MOST_DEVICES])
{
    if (names_a_device(named)) {
        session open = session_open(named);
        chosen->info = open.info;
        session_close(&open);
        return 1;
    }
    size_t count = 0;
    for (int pass = 0; pass < 2 && count == 0; pass++) {
        ferry_device_info info = {.struct_size = sizeof info};
        for (size_t index = 0;
             count < MOST_DEVICES && ferry_device_describe(index, &info) == FERRY_OK; index++) {
            const native_api *native = native_named(info.api);
            bool comparable = !native || native->start; /* Direct3D has only `bench --frames` */
            if (info.status == FERRY_OK && comparable &&
                (pass == 1 || info.kind == FERRY_DEVICE_GPU))
                chosen[count++].info = info;
        }
    }
    return count;
}

static void print_why_no_gpu(const host_facts *host)
{
    puts("\nNo GPU was found. If this machine has one, install its vendor's driver.");
    ferry_device_info info = {.struct_size = sizeof info};
    for (size_t index = 0; ferry_device_describe(index, &info) == FERRY_OK; index++) {
        if (info.status == FERRY_OK || (!host->is_windows && strncmp(info.api, "d3d", 3) == 0))
            continue;
        printf("  %-*s", INDENT - 2, info.api);
        print_paragraph(info.reason, INDENT, TEXT_COLUMNS);
    }
}

static bool machine_has_gpu(void)
{
    ferry_device_info info = {.struct_size = sizeof info};
    for (size_t index = 0; ferry_device_describe(index, &info) == FERRY_OK; index++) {
        if (info.status == FERRY_OK && info.kind == FERRY_DEVICE_GPU)
            return true;
    }
    return false;
}

static void print_text(const host_facts *host, const device_facts *devices, size_t count)
{
    print_paragraph(
        "Pageable memory is ordinary memory, as from malloc(). Pinned memory is locked in "
        "place, so that a device can reach it directly. A \"!\" marks what costs you "
        "speed.",
        0, TEXT_COLUMNS);
    puts("\nThis host");
    findings list = judge_host(host, devices, count);
    print_findings(&list);
    for (size_t i = 0; i < count; i++)
        print_device(host, &devices[i]);
}

/* A named device loads no other API's driver. */
static void print_json(const host_facts *host, const device_facts *devices, size_t count,
                       bool named)
{
    json *examined = json_make("[]");
    for (size_t i = 0; i < count; i++)
        json_add(examined, json_examined(host, &devices[i]));
    json *absent = json_make("[]");
    ferry_device_info info = {.struct_size = sizeof info};
    for (size_t index = 0; !named && ferry_device_describe(index, &info) == FERRY_OK; index++) {
        if (info.status != FERRY_OK)
            json_add(absent, json_device(&info));
    }
    json_print(json_make("{ss so so so}", "version", ferry_version(), "host",
                         json_host(host, judge_host(host, devices, count)), "devices", examined,
                         "absent", absent));
}

int doctor_command(int argc, char **argv)
{
    static const struct option options[] = {DEVICE_OPTION, JSON_OPTION, {0}};
    shared_options asked = {0};
    for (int option = 0; (option = next_option(argc, argv, options, usage, 0)) != -1;)
        read_shared_option(option, &asked);

    static device_facts devices[MOST_DEVICES];
    size_t count = choose_devices(asked.device, devices);
    host_facts host = {.limits.struct_size = sizeof host.limits, .cpus = host_cpus()};
    must(ferry_host_describe(&host.limits));
    machine_read_host(&host);
    for (size_t i = 0; i < count; i++)
        examine_device(&devices[i]);
    progress_end();
    if (asked.json) {
        print_json(&host, devices, count, names_a_device(asked.device));
        return 0;
    }
    print_text(&host, devices, count);
    if (!names_a_device(asked.device) && !machine_has_gpu())
        print_why_no_gpu(&host);
    return 0;
}
