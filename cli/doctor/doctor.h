/* `gpuferry doctor`: facts about the host and each device, and what to make of them. */
#ifndef CLI_DOCTOR_H
#define CLI_DOCTOR_H

#include "baselines/native.h"

#include <gpuferry/share.h>

/* ---- Facts. A number that is not known is 0. ---- */

typedef struct host_facts {
    ferry_host_info limits;
    char huge_pages[16]; /* "always", "madvise", "never", or empty */
    unsigned numa_nodes;
    size_t cpus; /* those that the process may not use too */
    bool is_windows;
    bool has_launcher;
} host_facts;

typedef struct link_facts {
    unsigned generation, lanes;
    unsigned best_generation, best_lanes; /* that the card can do */
    int numa_node;                        /* or -1 */
    unsigned near_cpus;                   /* that this process may use on that node */
} link_facts;

#define SAMPLE_COUNT 8

typedef struct sharing_facts {
    const char *memory;
    ferry_share_info info;
    double read_speed; /* GB/s, like all speeds here */
} sharing_facts;

typedef struct device_facts {
    ferry_device_info info;
    char failure[320]; /* why it cannot be opened */
    link_facts link;
    double pinned_speeds[2]; /* by direction */
    double driver_speeds[2];
    double gpuferry_speeds[2];
    double blocked_shares[2];      /* of the driver's pageable copy, that passes inside the call */
    bool has_kernels;              /* and so sharing */
    const char *blocking_variable; /* one that is set and makes its launches block, or NULL */
    double overlap;
    double control_overlap;
    sharing_facts sharing[SAMPLE_COUNT];
    size_t sharing_count;
} device_facts;

/* ---- examine.c ---- */

void examine_device(device_facts *facts);

/* ---- machine_posix.c and machine_windows.c ---- */

void machine_read_host(host_facts *facts); /* all but the limits and the CPUs */
void machine_read_link(const char *pci_address, link_facts *link);

/* Zeroed pages of a kind, for unmap_pages(), or NULL if the system has none. */
void *machine_map(ferry_memory_kind kind, bool read_only, size_t size);

/* ---- findings.c ---- */

#define NOTHING_TO_DO "Nothing to do."

typedef struct finding {
    const char *topic;
    bool is_problem;
    char text[384];
    char advice[192];
} finding;

typedef struct findings {
    finding items[8];
    size_t count;
} findings;

findings judge_host(const host_facts *host, const device_facts *devices, size_t count);
findings judge_device(const host_facts *host, const device_facts *device);

#endif
