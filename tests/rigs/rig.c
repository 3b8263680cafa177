#include "rigs/rig.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool rig_is_hardware;
bool rig_imports_only_heap;
bool rig_lacks_pump;

static const rig *rigs[32];
static size_t rig_count;

void add_rig(const rig *table)
{
    rigs[rig_count++] = table;
}

const rig *start_rig(const char *name)
{
    for (size_t i = 0; i < rig_count; i++) {
        if (strcmp(rigs[i]->name, name) != 0)
            continue;
        const char *obstacle = rigs[i]->start();
        if (!obstacle)
            return rigs[i];
        printf("The rig %s cannot run: %s\n", name, obstacle);
        exit(getenv("REQUIRE_RIG") ? EXIT_FAILURE : EXIT_SKIPPED);
    }
    printf("There is no rig named %s.\n", name);
    exit(EXIT_FAILURE);
}
