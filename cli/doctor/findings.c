/* Each piece of advice is given only where this system and this device can follow it. */
#include "doctor/doctor.h"
#include "support/failure.h"
#include "support/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define ONE_CPU_SPEED 7.0 /* GB/s */
#define STAGING_BYTES ((uint64_t)128 << 20)

PRINTF_LIKE(4)
static void add(findings *list, const char *topic, bool is_problem, const char *format, ...)
{
    finding *added = &list->items[list->count++];
    *added = (finding){topic, is_problem, .advice = NOTHING_TO_DO};
    va_list arguments;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): it was started just above */
    vsnprintf(added->text, sizeof added->text, format, arguments);
    va_end(arguments);
}

/* For the latest finding. */
PRINTF_LIKE(2) static void advise(findings *list, const char *format, ...)
{
    finding *latest = &list->items[list->count - 1];
    va_list arguments;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): it was started just above */
    vsnprintf(latest->advice, sizeof latest->advice, format, arguments);
    va_end(arguments);
}

static bool works_in_host_memory(const device_facts *device)
{
    return device->info.kind == FERRY_DEVICE_CPU ||
           (device->info.capabilities & FERRY_CAPABILITY_UNIFIED_MEMORY);
}

static bool has_own_memory(const device_facts *device)
{
    return !works_in_host_memory(device) &&
           !(device->info.capabilities & FERRY_CAPABILITY_INTEGRATED);
}

static double pinned_speed(const device_facts *device)
{
    return MAX(device->pinned_speeds[DOWNLOAD], device->pinned_speeds[UPLOAD]);
}

/* ---- The host ---- */

static void judge_cpus(findings *list, const host_facts *host, double fastest_link)
{
    const ferry_host_info *limits = &host->limits;
    unsigned needed = (unsigned)(fastest_link / ONE_CPU_SPEED + 0.999);
    bool few = limits->usable_cpus < needed;
    bool by_quota = limits->cpu_quota > 0 && limits->cpu_quota <= limits->usable_cpus;
    char shortage[160] = "";
    if (few)
        snprintf(shortage, sizeof shortage,
                 " One copies 5 to 8 GB/s, so filling a link of %s GB/s from pageable memory takes "
                 "about %u.",
                 figure_text(fastest_link).text, needed);
    add(list, "cpus", few, "This process may use %u CPU%s%s.%s", limits->usable_cpus,
        limits->usable_cpus == 1 ? "" : "s", by_quota ? ", by its cgroup's quota" : "", shortage);
    if (few)
        advise(list, "%s the buffers that you reuse from ferry_host_alloc(), which pins them.",
               host->cpus <= limits->usable_cpus ? "Take"
               : by_quota                        ? "Raise the quota (docker run --cpus), or take"
                                                 : "Give the process more CPUs, or take");
}

/* A device that was examined has pinned memory, whatever the limit says. */
static void judge_memlock(findings *list, uint64_t limit, bool a_device_failed)
{
    if (limit == UINT64_MAX)
        add(list, "memlock", false, "There is no limit on locked memory.");
    else
        add(list, "memlock", false,
            "The limit on locked memory is %s. Not every driver counts pinned memory against it.",
            size_text(limit).text);
    if (a_device_failed && limit < STAGING_BYTES)
        advise(list, "If that is why a device below does not open, run `ulimit -l unlimited`.");
}

static void judge_huge_pages(findings *list, const char *mode)
{
    if (*mode && strcmp(mode, "never") != 0) {
        add(list, "huge_pages", false, "Transparent huge pages are on (%s).%s", mode,
            strcmp(mode, "madvise") == 0
                ? " Downloads to newly allocated memory use them with GPUFERRY_HUGE_PAGES=on."
                : "");
        return;
    }
    add(list, "huge_pages", *mode,
        "There are no transparent huge pages, so downloads to newly allocated memory wait on page "
        "faults.");
    advise(list, "Reuse the memory that you download to%s.",
           *mode ? ", or write madvise to /sys/kernel/mm/transparent_hugepage/enabled and set "
                   "GPUFERRY_HUGE_PAGES=on"
                 : "");
}

findings judge_host(const host_facts *host, const device_facts *devices, size_t count)
{
    double fastest_link = 0;
    bool a_device_failed = false;
    for (size_t i = 0; i < count; i++) {
        if (!works_in_host_memory(&devices[i]))
            fastest_link = MAX(fastest_link, pinned_speed(&devices[i]));
        a_device_failed |= *devices[i].failure != '\0';
    }
    findings list = {0};
    judge_cpus(&list, host, fastest_link);
    if (!host->is_windows) {
        judge_memlock(&list, host->limits.memlock_bytes, a_device_failed);
        judge_huge_pages(&list, host->huge_pages);
    }
    return list;
}

/* ---- A device ---- */

/* After the line code. */
static double link_speed(unsigned generation, unsigned lanes)
{
    static const double per_lane[] = {0, 0.25, 0.5, 0.985, 1.969, 3.938, 7.563, 15.125};
    return per_lane[MIN(generation, COUNT(per_lane) - 1)] * lanes;
}

static void judge_host_memory(findings *list, const device_facts *device)
{
    short_text speed = figure_text(pinned_speed(device));
    char larger[96] = "";
    if (device->has_kernels && device->info.memory_bytes)
        snprintf(larger, sizeof larger, " Memory that you share with it may be larger than its %s.",
                 size_text(device->info.memory_bytes).text);
    if (works_in_host_memory(device))
        add(list, "link", false, "This device works in host memory, and copies at %s GB/s.",
            speed.text);
    else
        add(list, "link", false,
            "This device's memory is part of the host's, so a copy only makes a second one. It "
            "copies at %s GB/s.%s",
            speed.text, larger);
    if (device->has_kernels)
        advise(list, "Share memory with it, by ferry_share_create(), and copy less.");
}

static void judge_unknown_link(findings *list, const host_facts *host, const device_facts *device)
{
    double measured = pinned_speed(device);
    if (device->info.kind != FERRY_DEVICE_GPU) {
        add(list, "link", false, "Pinned memory moves at %s GB/s.", figure_text(measured).text);
        return;
    }
    unsigned generation = 1;
    while (generation < 7 && link_speed(generation, 16) < measured)
        generation++;
    add(list, "link", false,
        "The kind of link is not known. Pinned memory moves at %s GB/s, as much as PCIe %u.0 x16 "
        "carries%s.",
        figure_text(measured).text, generation,
        measured > 0.7 * link_speed(generation, 16) ? "" : " with room to spare");
    advise(list, "To see the link itself, %s.",
           host->is_windows ? "look at the device's details in Device Manager"
                            : "run `lspci -vv` on the physical machine");
}

static void judge_pcie_link(findings *list, const device_facts *device)
{
    const link_facts *link = &device->link;
    double limit = link_speed(link->generation, link->lanes);
    bool degraded = link->generation < link->best_generation || link->lanes < link->best_lanes;
    bool slow = pinned_speed(device) < 0.6 * limit;
    add(list, "link", degraded || slow,
        "PCIe %u.0 x%u carries %s GB/s, and pinned memory reaches %s. The card can do PCIe %u.0 "
        "x%u.",
        link->generation, link->lanes, figure_text(limit).text,
        figure_text(pinned_speed(device)).text, link->best_generation, link->best_lanes);
    if (degraded)
        advise(list, "Check the slot, any riser, and the firmware's PCIe settings.");
    else if (slow)
        advise(list, "Look for other users of the link, a slower switch above it, or an IOMMU "
                     "without iommu=pt.");
}

static void judge_numa(findings *list, const host_facts *host, const device_facts *device)
{
    const link_facts *link = &device->link;
    if (host->numa_nodes <= 1) {
        add(list, "numa", false,
            "The host shows one NUMA node, so placement is not a choice here.");
    } else if (link->numa_node < 0) {
        add(list, "numa", false, "The host has %u NUMA nodes, and the device's is not known.",
            host->numa_nodes);
        advise(list, "Try each node N with `%s gpuferry bench --device %s`.",
               host->is_windows ? "start /b /wait /node N" : "numactl --cpunodebind=N --membind=N",
               device->info.id);
    } else {
        add(list, "numa", link->near_cpus == 0,
            "The device is on NUMA node %d of %u, where this process may use %u CPUs.",
            link->numa_node, host->numa_nodes, link->near_cpus);
        if (link->near_cpus == 0)
            advise(list, "Run on that node, with `numactl --cpunodebind=%d --membind=%d`.",
                   link->numa_node, link->numa_node);
        else
            advise(list, "Keep the data on that node too, with `numactl --preferred=%d`.",
                   link->numa_node);
    }
}

/* What `gpuferry run` takes over on this device, or NULL. */
static const char *launcher_api(const host_facts *host, const ferry_device_info *info)
{
    if (!host->has_launcher || info->kind != FERRY_DEVICE_GPU)
        return NULL;
    return strcmp(info->api, "cuda") == 0     ? "a CUDA"
           : strcmp(info->api, "hip") == 0    ? "a HIP"
           : strcmp(info->api, "opencl") == 0 ? "an OpenCL"
                                              : NULL;
}

static void judge_copies(findings *list, const host_facts *host, const device_facts *device)
{
    const double *ours = device->gpuferry_speeds;
    const double *theirs = device->driver_speeds;
    bool gains = ours[DOWNLOAD] > 1.3 * theirs[DOWNLOAD] || ours[UPLOAD] > 1.3 * theirs[UPLOAD];
    const char *api = launcher_api(host, &device->info);
    add(list, "pageable", false,
        "The driver downloads to pageable memory at %s GB/s, and uploads from it at %s. gpuferry "
        "reaches %s and %s.",
        figure_text(theirs[DOWNLOAD]).text, figure_text(theirs[UPLOAD]).text,
        figure_text(ours[DOWNLOAD]).text, figure_text(ours[UPLOAD]).text);
    if (!gains)
        advise(list, "Expect no more speed from it here.");
    else if (ours[DOWNLOAD] < theirs[DOWNLOAD] || ours[UPLOAD] < theirs[UPLOAD])
        advise(list, "Only %s gain from it here.",
               ours[UPLOAD] < theirs[UPLOAD] ? "downloads" : "uploads");
    else if (api)
        advise(list, "Copy through gpuferry, or start %s program with `gpuferry run`.", api);
    else
        advise(list, "Copy through gpuferry.");

    const double *shares = device->blocked_shares;
    bool blocks = MAX(shares[DOWNLOAD], shares[UPLOAD]) > 0.5;
    add(list, "async", blocks,
        "The driver's asynchronous copies of pageable memory %s: %.0f%% of a download's time "
        "passes inside the call, and %.0f%% of an upload's.",
        blocks ? "block the caller" : "return early", 100 * shares[DOWNLOAD], 100 * shares[UPLOAD]);
    if (blocks)
        advise(list, "Use ferry_download() and ferry_upload(), which return at once.");
}

static void judge_overlap(findings *list, const device_facts *device)
{
    bool overlaps = device->overlap >= 0.7;
    bool is_gpu = device->info.kind == FERRY_DEVICE_GPU;
    add(list, "overlap", !overlaps && is_gpu,
        "Copies %s kernels: %.0f%% of the time was hidden, against %.0f%% when they were forced to "
        "take turns.",
        overlaps ? "run beside" : "do not run well beside", 100 * device->overlap,
        100 * device->control_overlap);
    if (!is_gpu)
        return;
    if (overlaps)
        advise(list, "To gain from that, give copies a queue of their own, from "
                     "ferry_queue_create().");
    else if (device->blocking_variable)
        advise(list, "Unset %s.", device->blocking_variable);
    else
        advise(list, "Turn off any profiler, and see `gpuferry overlap --device %s` for more.",
               device->info.id);
}

static void judge_sharing(findings *list, const device_facts *device)
{
    size_t coherent = 0;
    for (size_t i = 0; i < device->sharing_count; i++)
        coherent += device->sharing[i].info.verdict == FERRY_VERDICT_COHERENT;
    add(list, "sharing", false,
        "Kernels use %zu of %zu kinds of host memory coherently: in place, with each side seeing "
        "the other's writes.",
        coherent, device->sharing_count);
    if (coherent < device->sharing_count)
        advise(list, "With the rest, call ferry_share_to_device() and ferry_share_to_host(), or "
                     "you will see stale bytes.");
    else if (has_own_memory(device))
        advise(list, "Share what kernels read once, and copy what they read often.");
}

findings judge_device(const host_facts *host, const device_facts *device)
{
    findings list = {0};
    if (*device->failure) {
        add(&list, "open", true, "It cannot be opened: %s.", device->failure);
        advise(&list, "Fix that, or choose another device with GPUFERRY_DEVICE.");
        return list;
    }
    if (!has_own_memory(device))
        judge_host_memory(&list, device);
    else if (link_speed(device->link.generation, device->link.lanes) == 0)
        judge_unknown_link(&list, host, device);
    else
        judge_pcie_link(&list, device);
    if (device->info.kind == FERRY_DEVICE_GPU)
        judge_numa(&list, host, device);
    judge_copies(&list, host, device);
    if (device->has_kernels) {
        judge_overlap(&list, device);
        judge_sharing(&list, device);
    }
    return list;
}
