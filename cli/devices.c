#include "commands.h"
#include "support/arguments.h"
#include "support/failure.h"
#include "support/json.h"
#include "support/text.h"

#include <stdio.h>

/* clang-format off */
static const char usage[] =
    "Usage: gpuferry devices [OPTION]...\n"
    "Lists the devices of every GPU API, and gives the reason for each API that has none. The "
    "first column is a name that --device and GPUFERRY_DEVICE take.\n\n"
    JSON_HELP;
/* clang-format on */

static void print_row(const ferry_device_info *info)
{
    short_text memory = size_text(info->memory_bytes);
    if (info->status != FERRY_OK)
        printf("%-10s absent: %s\n", info->id, info->reason);
    else
        printf("%-10s %s (%s, %s%s%s%s)\n", info->id, info->name, kind_name(info->kind),
               info->memory_bytes ? memory.text : "memory unknown",
               *info->pci_address ? ", PCI " : "", info->pci_address,
               info->capabilities & FERRY_CAPABILITY_READBACK_BLOCKS ? ", readback blocks" : "");
}

int devices_command(int argc, char **argv)
{
    static const struct option options[] = {JSON_OPTION, {0}};
    shared_options asked = {0};
    for (int option = 0; (option = next_option(argc, argv, options, usage, 0)) != -1;)
        read_shared_option(option, &asked);

    json *list = asked.json ? json_make("[]") : NULL;
    ferry_device_info info = {.struct_size = sizeof info};
    for (size_t index = 0; ferry_device_describe(index, &info) == FERRY_OK; index++) {
        if (asked.json)
            json_add(list, json_device(&info));
        else
            print_row(&info);
    }
    if (asked.json)
        json_print(json_make("{ss so}", "version", ferry_version(), "devices", list));
    else if (!json_is_built_in())
        puts("This build has no --json: Jansson was missing.");
    return 0;
}
