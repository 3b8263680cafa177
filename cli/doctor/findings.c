#include "doctor/doctor.h"
#include "support/failure.h"
#include "support/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define NOTHING_TO_DO "Nothing to do."
#define CPUS_FOR_A_FAST_LINK 8
#define STAGING_BYTES ((uint64_t)128 << 20)

PRINTF_LIKE(5)
static void add(findings *list, const char *topic, bool is_problem, const char *advice,
                const char *format, ...)
{
    finding *added = &list->items[list->count++];
    *added = (finding){topic, is_problem, .advice = advice};
    va_list arguments;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): it was started just above */
    vsnprintf(added->text, sizeof added->text, format, arguments);
    va_end(arguments);
}

static void judge_cpus(findings *list, const ferry_host_info *limits)
{
    bool few = limits->usable_cpus < CPUS_FOR_A_FAST_LINK;
    bool by_quota = limits->cpu_quota > 0 && limits->cpu_quota <= limits->usable_cpus;
    add(list, "cpus", few,
        !few ? NOTHING_TO_DO
        : by_quota
            ? "Raise the quota (docker run --cpus), or pin buffers that you reuse with ferry_pin()."
            : "Give the process more CPUs, or pin buffers that you reuse with "
              "ferry_pin().",
        "This process may use %u CPU%s%s. One copies 5 to 8 GB/s, so a fast link needs %d or more.",
        limits->usable_cpus, limits->usable_cpus == 1 ? "" : "s",
        by_quota            ? ", by its cgroup's quota"
        : limits->cpu_quota ? ""
                            : ", and has no quota",
        CPUS_FOR_A_FAST_LINK);
}

findings judge_host(const host_facts *host)
{
    findings list = {0};
    judge_cpus(&list, &host->limits);
    uint64_t memlock = host->limits.memlock_bytes;
    if (memlock == UINT64_MAX)
        add(&list, "memlock", false, NOTHING_TO_DO, "There is no limit on locked memory.");
    else
        add(&list, "memlock", false,
            memlock >= STAGING_BYTES
                ? NOTHING_TO_DO
                : "If pinning or sharing fails, raise it with `ulimit -l unlimited`.",
            "The limit on locked memory is %s. Not every driver counts pinned memory against it.",
            size_text(memlock).text);
    bool has_huge_pages = *host->huge_pages && strcmp(host->huge_pages, "never") != 0;
    if (has_huge_pages)
        add(&list, "huge_pages", false, NOTHING_TO_DO, "Transparent huge pages are on (%s).%s",
            host->huge_pages,
            strcmp(host->huge_pages, "madvise") == 0
                ? " Downloads to fresh memory use them with GPUFERRY_HUGE_PAGES=on."
                : "");
    else
        add(&list, "huge_pages", *host->huge_pages,
            *host->huge_pages ? "Write madvise to /sys/kernel/mm/transparent_hugepage/enabled, or "
                                "reuse destinations."
                              : "Reuse the memory that you download to.",
            "There are no transparent huge pages, so downloads to fresh memory wait on page "
            "faults.");
    return list;
}

/* After the line code. */
static double link_speed(unsigned generation, unsigned lanes)
{
    static const double per_lane[] = {0, 0.25, 0.5, 0.985, 1.969, 3.938, 7.563, 15.125};
    return per_lane[MIN(generation, COUNT(per_lane) - 1)] * lanes;
}

static void judge_link(findings *list, const device_facts *device)
{
    const link_facts *link = &device->link;
    double measured = MAX(device->pinned_speeds[DOWNLOAD], device->pinned_speeds[UPLOAD]);
    double limit = link_speed(link->generation, link->lanes);
    if (device->info.kind == FERRY_DEVICE_CPU ||
        (device->info.capabilities & FERRY_CAPABILITY_UNIFIED_MEMORY)) {
        add(list, "link", false, "Share memory with it, and copy less.",
            "This device works in ordinary host memory, so nothing is staged. It copies at %s "
            "GB/s.",
            figure_text(measured).text);
    } else if (device->info.capabilities & FERRY_CAPABILITY_INTEGRATED) {
        short_text memory = size_text(device->info.memory_bytes);
        add(list, "link", false, "Share memory with it, and copy less.",
            "This device's memory is part of the host's, so a copy only makes a second one. It "
            "copies at %s GB/s, and a share may be larger than its %s.",
            figure_text(measured).text, device->info.memory_bytes ? memory.text : "own memory");
    } else if (limit == 0) {
        unsigned generation = 1;
        while (generation < 7 && link_speed(generation, 16) < measured)
            generation++;
        add(list, "link", false, "To see the link itself, run `lspci -vv` on the host.",
            "The system does not tell the link's kind. Pinned memory moves at %s GB/s, as much as "
            "PCIe %u.0 x16 carries%s.",
            figure_text(measured).text, generation,
            measured > 0.7 * link_speed(generation, 16) ? "" : " with room to spare");
    } else {
        bool degraded = link->generation < link->best_generation || link->lanes < link->best_lanes;
        bool slow = measured < 0.6 * limit;
        add(list, "link", degraded || slow,
            degraded ? "Check the slot, any riser, and the firmware's PCIe settings."
            : slow   ? "Look for other users of the link, a slower switch above it, or an IOMMU "
                       "without iommu=pt."
                     : NOTHING_TO_DO,
            "PCIe %u.0 x%u carries %s GB/s, and pinned memory reaches %s. The card can do PCIe "
            "%u.0 x%u.",
            link->generation, link->lanes, figure_text(limit).text, figure_text(measured).text,
            link->best_generation, link->best_lanes);
    }
}

static void judge_numa(findings *list, const host_facts *host, const link_facts *link)
{
    if (host->numa_nodes <= 1)
        add(list, "numa", false, NOTHING_TO_DO,
            "The host shows one NUMA node, so placement is not a choice here.");
    else if (link->numa_node < 0)
        add(list, "numa", false,
            "Try each node with `numactl --cpunodebind=N --membind=N gpuferry bench`.",
            "The host has %u NUMA nodes, and does not tell which is the device's.",
            host->numa_nodes);
    else
        add(list, "numa", link->near_cpus == 0,
            link->near_cpus == 0 ? "Run on that node, with `numactl --cpunodebind=N --membind=N`."
                                 : "Keep the data on that node too, with `numactl --preferred=N`.",
            "The device is on NUMA node %d of %u, where this process may use %u CPUs.",
            link->numa_node, host->numa_nodes, link->near_cpus);
}

static void judge_copies(findings *list, const device_facts *device)
{
    const double *ours = device->gpuferry_speeds;
    const double *theirs = device->driver_speeds;
    bool gains = ours[DOWNLOAD] > 1.3 * theirs[DOWNLOAD] || ours[UPLOAD] > 1.3 * theirs[UPLOAD];
    add(list, "pageable", false,
        gains ? "Copy through gpuferry. For a CUDA program that you cannot change, try `gpuferry "
                "run`."
              : "gpuferry adds no speed here. Use it where calls must not block.",
        "Ordinary memory goes down at %s GB/s and up at %s by the driver, and at %s and %s by "
        "gpuferry.",
        figure_text(theirs[DOWNLOAD]).text, figure_text(theirs[UPLOAD]).text,
        figure_text(ours[DOWNLOAD]).text, figure_text(ours[UPLOAD]).text);
    const double *shares = device->blocked_shares;
    bool blocks = MAX(shares[DOWNLOAD], shares[UPLOAD]) > 0.5;
    add(list, "async", blocks,
        blocks ? "Use ferry_download() and ferry_upload(), which return at once." : NOTHING_TO_DO,
        "The driver's own copies of ordinary memory %s: %.0f%% of a download passes in the call, "
        "and %.0f%% of an upload.",
        blocks ? "block" : "return early", 100 * shares[DOWNLOAD], 100 * shares[UPLOAD]);
}

static void judge_kernels(findings *list, const device_facts *device)
{
    bool overlaps = device->overlap >= 0.7;
    add(list, "overlap", !overlaps && device->info.kind == FERRY_DEVICE_GPU,
        overlaps
            ? "To gain from that, put copies on a queue that does not follow the kernel's stream."
        : device->info.kind == FERRY_DEVICE_GPU
            ? "Turn off profilers and CUDA_ or HIP_LAUNCH_BLOCKING, and see `gpuferry overlap` for "
              "more."
            : "Nothing to do: kernels and copies take turns on the same CPUs.",
        "Copies %s kernels: %.0f%% of the time was hidden, against %.0f%% when forced to take "
        "turns.",
        overlaps ? "run beside" : "do not run well beside", 100 * device->overlap,
        100 * device->control_overlap);
    size_t coherent = 0;
    for (size_t i = 0; i < device->sharing_count; i++)
        coherent += device->sharing[i].info.verdict == FERRY_VERDICT_COHERENT;
    add(list, "sharing", false,
        coherent == device->sharing_count
            ? "Share what kernels read once, and copy what they read often."
            : "For the others, make the hand-over calls, or kernels will see stale bytes.",
        "Kernels use %zu of %zu kinds of host memory in place and coherently.", coherent,
        device->sharing_count);
}

findings judge_device(const host_facts *host, const device_facts *device)
{
    findings list = {0};
    if (*device->failure) {
        add(&list, "open", true, "Mend that, or choose another device with GPUFERRY_DEVICE.",
            "It cannot be opened: %s.", device->failure);
        return list;
    }
    judge_link(&list, device);
    if (device->info.kind == FERRY_DEVICE_GPU)
        judge_numa(&list, host, &device->link);
    judge_copies(&list, device);
    if (device->has_kernels)
        judge_kernels(&list, device);
    return list;
}
