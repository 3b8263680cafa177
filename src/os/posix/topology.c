#include "os/os.h"

#include <ctype.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SET_CPUS (sizeof(gf_cpu_set) * CHAR_BIT)

/* Reads the start of a small file. A file that cannot be read is empty. */
__attribute__((format(printf, 3, 4))) static void read_text(char *text, size_t capacity,
                                                            const char *path_format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);

    FILE *file = fopen(path, "re");
    text[file ? fread(text, 1, capacity - 1, file) : 0] = '\0';
    if (file)
        fclose(file);
}

static unsigned quota_of_group(const char *root, const char *group, bool unified)
{
    char text[64];
    char *rest = text;
    if (unified)
        read_text(text, sizeof text, "%s/sys/fs/cgroup%s/cpu.max", root, group);
    else
        read_text(text, sizeof text, "%s/sys/fs/cgroup/cpu%s/cpu.cfs_quota_us", root, group);
    long quota = strtol(text, &rest, 10);
    if (!unified) {
        read_text(text, sizeof text, "%s/sys/fs/cgroup/cpu%s/cpu.cfs_period_us", root, group);
        rest = text;
    }
    long period = strtol(rest, NULL, 10);
    return quota > 0 && period > 0 ? (unsigned)GF_MAX(quota / period, 1) : 0;
}

static bool lists_cpu_controller(char *controllers)
{
    for (char *name = NULL; (name = strsep(&controllers, ","));) {
        if (strcmp(name, "cpu") == 0)
            return true;
    }
    return false;
}

unsigned gf_cgroup_cpu_quota(const char *root)
{
    char text[4096];
    read_text(text, sizeof text, "%s/proc/self/cgroup", root);

    unsigned tightest = 0;
    char *lines = text;
    for (char *group = NULL; (group = strsep(&lines, "\n"));) {
        strsep(&group, ":");
        char *controllers = strsep(&group, ":");
        if (!group)
            continue;
        bool unified = *controllers == '\0';
        if (!unified && !lists_cpu_controller(controllers))
            continue;
        for (char *end = strchr(group, '\0'); end; end = strrchr(group, '/')) {
            *end = '\0';
            unsigned quota = quota_of_group(root, group, unified);
            if (quota && (!tightest || quota < tightest))
                tightest = quota;
        }
    }
    return tightest;
}

/* Reads the kernel's list format: "0-15,32-47". */
static void add_cpu_list(gf_cpu_set *set, char *list)
{
    while (isdigit((unsigned char)*list)) {
        unsigned long first = strtoul(list, &list, 10);
        unsigned long last = *list == '-' ? strtoul(list + 1, &list, 10) : first;
        for (unsigned long cpu = first; cpu <= last && cpu < SET_CPUS; cpu++)
            set->words[cpu / 64] |= UINT64_C(1) << cpu % 64;
        list += *list == ',';
    }
}

int gf_pci_locality(const char *root, const char *pci_address, gf_cpu_set *near)
{
    char text[1024];
    read_text(text, sizeof text, "%s/sys/bus/pci/devices/%s/local_cpulist", root, pci_address);
    add_cpu_list(near, text);
    read_text(text, sizeof text, "%s/sys/bus/pci/devices/%s/numa_node", root, pci_address);
    return *text ? (int)strtol(text, NULL, 10) : -1;
}

void gf_node_cpus(const char *root, int numa_node, gf_cpu_set *cpus)
{
    char text[1024];
    read_text(text, sizeof text, "%s/sys/devices/system/node/node%d/cpulist", root, numa_node);
    add_cpu_list(cpus, text);
}
