#include "doctor/doctor.h"
#include "support/system.h"

#include <fcntl.h>
#include <glob.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

/* Empty if it cannot be read. It lasts until the next call. */
static const char *first_line(const char *folder, const char *name)
{
    static char line[256];
    char path[256];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file || !fgets(line, sizeof line, file))
        line[0] = '\0';
    if (file)
        fclose(file);
    return line;
}

void machine_read_host(host_facts *facts)
{
#ifdef __GLIBC__
    facts->has_launcher = true;
#endif
    const char *chosen = strchr(first_line("/sys/kernel/mm/transparent_hugepage", "enabled"), '[');
    if (chosen)
        snprintf(facts->huge_pages, sizeof facts->huge_pages, "%.*s", (int)strcspn(chosen + 1, "]"),
                 chosen + 1);
    glob_t nodes = {0};
    glob("/sys/devices/system/node/node[0-9]*", 0, NULL, &nodes);
    facts->numa_nodes = (unsigned)nodes.gl_pathc;
    globfree(&nodes);
}

/* From "32.0 GT/s PCIe". */
static unsigned generation_of(const char *speed)
{
    static const double transfers[] = {2.5, 5, 8, 16, 32, 64, 128};
    unsigned generation = 0;
    while (generation < sizeof transfers / sizeof *transfers &&
           strtod(speed, NULL) >= transfers[generation])
        generation++;
    return generation;
}

static unsigned lanes_of(const char *width)
{
    unsigned long lanes = strtoul(width, NULL, 10);
    return lanes <= 32 ? (unsigned)lanes : 0; /* virtual machines say 63 or 255 */
}

static unsigned allowed_cpus_on(int node)
{
    cpu_set_t allowed;
    unsigned count = 0;
    sched_getaffinity(0, sizeof allowed, &allowed);
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        char path[96];
        snprintf(path, sizeof path, "/sys/devices/system/node/node%d/cpu%zu", node, cpu);
        count += CPU_ISSET(cpu, &allowed) && access(path, F_OK) == 0;
    }
    return count;
}

void machine_read_link(const char *pci_address, link_facts *link)
{
    char folder[64];
    snprintf(folder, sizeof folder, "/sys/bus/pci/devices/%s", pci_address);
    link->generation = generation_of(first_line(folder, "current_link_speed"));
    link->best_generation = generation_of(first_line(folder, "max_link_speed"));
    link->lanes = lanes_of(first_line(folder, "current_link_width"));
    link->best_lanes = lanes_of(first_line(folder, "max_link_width"));
    const char *node = first_line(folder, "numa_node");
    link->numa_node = *node ? (int)strtol(node, NULL, 10) : -1;
    link->near_cpus = link->numa_node < 0 ? 0 : allowed_cpus_on(link->numa_node);
}

void *machine_map(ferry_memory_kind kind, bool read_only, size_t size)
{
    if (kind == FERRY_MEMORY_HEAP)
        return map_fresh_pages(size);
    void *pages = MAP_FAILED;
    if (kind == FERRY_MEMORY_SYSTEM_V) {
        int id = shmget(IPC_PRIVATE, size, 0600);
        pages = shmat(id, NULL, 0);
        shmctl(id, IPC_RMID, NULL);
    } else {
        int file = kind == FERRY_MEMORY_POSIX_SHARED
                       ? memfd_create("gpuferry", MFD_CLOEXEC)
                       : open("/var/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
        if (file < 0)
            return NULL;
        if (posix_fallocate(file, 0, (off_t)size) == 0)
            pages = mmap(NULL, size, PROT_READ | (read_only ? 0 : PROT_WRITE),
                         kind == FERRY_MEMORY_PRIVATE_FILE ? MAP_PRIVATE : MAP_SHARED, file, 0);
        close(file);
    }
    return pages == MAP_FAILED ? NULL : pages;
}
