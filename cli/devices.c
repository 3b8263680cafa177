#include "commands.h"
#include "support/arguments.h"
#include "support/failure.h"
#include "support/json.h"
#include "support/text.h"

#include <stdio.h>

static const char usage[] = "Usage: gpuferry devices [--json]\n"
                            "Lists devices, and the reason for each API that has none.\n";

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
    static const struct option options[] = {{"json", no_argument, NULL, 'j'}, {0}};
    bool as_json = false;
    while (next_option(argc, argv, options, usage, 0) != -1)
        as_json = true;
    if (as_json)
        json_require();

    json *list = as_json ? json_make("[]") : NULL;
    ferry_device_info info = {.struct_size = sizeof info};
    for (size_t index = 0; ferry_device_describe(index, &info) == FERRY_OK; index++) {
        if (as_json)
            json_add(list, json_device(&info));
        else
            print_row(&info);
    }
    if (as_json)
        json_print(json_make("{ss so}", "version", ferry_version(), "devices", list));
    else if (!json_is_built_in())
        puts("This build has no --json: Jansson was missing.");
    return 0;
}
