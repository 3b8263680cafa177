#include "doctor/doctor.h"

#include "commands.h"
#include "support/arguments.h"
#include "support/failure.h"
#include "support/json.h"
#include "support/progress.h"
#include "support/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char usage[] =
    "Usage: gpuferry doctor [--device ID] [--json]\n"
    "Examines this machine and each GPU, or each device if there is no GPU, and says what to do.\n"
    "--device or GPUFERRY_DEVICE chooses one device.\n";

#define INDENT 15
#define COLUMNS 100

/* The first line starts wherever the cursor is. */
static void print_wrapped(const char *text)
{
    while (strlen(text) > COLUMNS - INDENT) {
        int length = COLUMNS - INDENT;
        while (length > 1 && text[length] != ' ')
            length--;
        length = length > 1 ? length : COLUMNS - INDENT;
        printf("%.*s\n%*s", length, text, INDENT, "");
        text += length + (text[length] == ' ');
    }
    puts(text);
}

static void print_findings(const findings *list)
{
    for (const finding *item = list->items; item < list->items + list->count; item++) {
        char text[sizeof item->text + 256];
        snprintf(text, sizeof text, "%s %s", item->text, item->advice);
        printf("%c %-*s", item->is_problem ? '!' : ' ', INDENT - 2, item->topic);
        print_wrapped(text);
    }
}

static void print_device(const host_facts *host, const device_facts *device)
{
    findings list = judge_device(host, device);
    putchar('\n');
    print_device_heading(&device->info);
    print_findings(&list);
    const sharing_facts *rows = device->sharing;
    if (device->sharing_count > 0)
        printf("\n%*s%-21s %-9s %s\n", INDENT, "", "memory", "verdict", "kernel reads, GB/s");
    for (size_t i = 0; i < device->sharing_count; i++)
        printf("%*s%-21s %-9s %s\n", INDENT, "", rows[i].memory,
               ferry_verdict_name(rows[i].info.verdict), figure_text(rows[i].read_speed).text);
    for (size_t i = 0; i < device->sharing_count; i++) {
        if (rows[i].info.verdict == FERRY_VERDICT_COHERENT ||
            (i > 0 && strcmp(rows[i].info.reason, rows[i - 1].info.reason) == 0))
            continue;
        char text[sizeof rows->info.reason + 64];
        snprintf(text, sizeof text, "Why not coherent, from \"%s\" on: %s.", rows[i].memory,
                 rows[i].info.reason);
        printf("%*s", INDENT, "");
        print_wrapped(text);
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

static json *json_host(const host_facts *host)
{
    const ferry_host_info *limits = &host->limits;
    return json_make(
        "{sI so so ss? sI so}", "usable_cpus", (long long)limits->usable_cpus, "cpu_quota",
        json_known(limits->cpu_quota, limits->cpu_quota), "memlock_bytes",
        json_known((long long)limits->memlock_bytes, limits->memlock_bytes != UINT64_MAX),
        "huge_pages", *host->huge_pages ? host->huge_pages : NULL, "numa_nodes",
        (long long)host->numa_nodes, "findings", json_findings(judge_host(host)));
}

static bool variable_names_a_device(void)
{
    const char *variable = getenv("GPUFERRY_DEVICE");
    char word[8];
    return variable && sscanf(variable, "%7s", word) == 1 && strcasecmp(word, "auto") != 0;
}

/* A CPU that poses as a device is of interest only where there is no GPU. */
static size_t choose_devices(const char *named, ferry_device_info *chosen, size_t room)
{
    if (named || variable_names_a_device()) {
        session open = session_open(named);
        *chosen = open.info;
        session_close(&open);
        return 1;
    }
    size_t count = 0;
    for (int pass = 0; pass < 2 && count == 0; pass++) {
        ferry_device_info info = {.struct_size = sizeof info};
        for (size_t index = 0; count < room && ferry_device_describe(index, &info) == FERRY_OK;
             index++) {
            const native_api *native = native_named(info.api);
            bool comparable = !native || native->start; /* Direct3D has only `bench --frames` */
            if (info.status == FERRY_OK && comparable &&
                (pass == 1 || info.kind == FERRY_DEVICE_GPU))
                chosen[count++] = info;
        }
    }
    return count;
}

static void report_absent(json *list)
{
    ferry_device_info info = {.struct_size = sizeof info};
    for (size_t index = 0, shown = 0; ferry_device_describe(index, &info) == FERRY_OK; index++) {
        if (info.status != FERRY_OK && list) {
            json_add(list, json_device(&info));
        } else if (info.status != FERRY_OK) {
            printf("%s  %-*s", shown++ ? "" : "\nAbsent. Install a driver for any that you need.\n",
                   INDENT - 2, info.api);
            print_wrapped(info.reason);
        }
    }
}

int doctor_command(int argc, char **argv)
{
    static const struct option options[] = {
        {"device", required_argument, NULL, 'd'}, {"json", no_argument, NULL, 'j'}, {0}};
    const char *named = NULL;
    json *examined = NULL;
    for (int option = 0; (option = next_option(argc, argv, options, usage, 0)) != -1;) {
        if (option == 'd') {
            named = optarg;
        } else if (!examined) {
            json_require();
            examined = json_make("[]");
        }
    }
    static ferry_device_info chosen[64];
    size_t count = choose_devices(named, chosen, COUNT(chosen));
    host_facts host = {.limits.struct_size = sizeof host.limits};
    must(ferry_host_describe(&host.limits));
    machine_read_host(&host);
    if (!examined) {
        findings list = judge_host(&host);
        puts("This host (\"!\" marks what costs you speed)");
        print_findings(&list);
    }
    for (size_t i = 0; i < count; i++) {
        device_facts device = {.info = chosen[i]};
        examine_device(&device);
        progress_end();
        if (examined)
            json_add(examined, json_examined(&host, &device));
        else
            print_device(&host, &device);
    }
    json *absent = examined ? json_make("[]") : NULL;
    report_absent(absent);
    if (examined)
        json_print(json_make("{ss so so so}", "version", ferry_version(), "host", json_host(&host),
                             "devices", examined, "absent", absent));
    return 0;
}
