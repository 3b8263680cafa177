#include "baselines/load.h"
#include "baselines/test_data.h"
#include "doctor/doctor.h"
#include "overlap/overlap.h"
#include "support/failure.h"
#include "support/progress.h"
#include "support/timing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MIB ((size_t)1 << 20)
#define ROUNDS 3

static const struct sample {
    const char *name;
    ferry_memory_kind kind;
    size_t offset;
    bool read_only;
} samples[SAMPLE_COUNT] = {
    {"heap", FERRY_MEMORY_HEAP, 0, false},
    {"heap, not page-aligned", FERRY_MEMORY_HEAP, 16, false},
    {"POSIX shared", FERRY_MEMORY_POSIX_SHARED, 0, false},
    {"System V shared", FERRY_MEMORY_SYSTEM_V, 0, false},
    {"shared file", FERRY_MEMORY_SHARED_FILE, 0, false},
    {"private file", FERRY_MEMORY_PRIVATE_FILE, 0, false},
    {"read-only file", FERRY_MEMORY_SHARED_FILE, 0, true},
    {"ferry_share_allocate", FERRY_MEMORY_SHAREABLE, 0, false},
};

static double speed_of(const test_data *load, bool by_gpuferry, double *blocked_share)
{
    double seconds[ROUNDS];
    double shares[ROUNDS];
    for (size_t i = 0; i < ROUNDS; i++) {
        double start = wall_clock();
        ferry_ticket ticket = by_gpuferry ? test_data_submit(load, NULL) : 0;
        if (!by_gpuferry)
            test_data_start_natively(load);
        double in_call = wall_clock() - start;
        if (by_gpuferry)
            must(ferry_wait(ticket, FERRY_FOREVER));
        else
            load->open->native->finish();
        seconds[i] = wall_clock() - start;
        shares[i] = in_call / seconds[i];
    }
    test_data_check(load, by_gpuferry ? "gpuferry" : "driver");
    if (blocked_share)
        *blocked_share = median(shares, ROUNDS);
    return (double)test_data_bytes(load) / median(seconds, ROUNDS) / 1e9;
}

static void examine_copies(const session *open, size_t size, device_facts *facts)
{
    test_data *pageable = test_data_create_flat(open, size, HOST_PAGEABLE, DOWNLOAD);
    test_data *pinned = test_data_create_flat(open, size, HOST_PINNED, DOWNLOAD);
    for (direction way = DOWNLOAD; way <= UPLOAD; way++) {
        if (way != pinned->direction) {
            test_data_turn(pageable, way);
            test_data_turn(pinned, way);
        }
        facts->driver_speeds[way] = speed_of(pageable, false, &facts->blocked_shares[way]);
        facts->gpuferry_speeds[way] = speed_of(pageable, true, NULL);
        facts->pinned_speeds[way] = speed_of(pinned, false, NULL);
    }
    /* Now, since an idle link slows down. */
    machine_read_link(facts->info.pci_address, &facts->link);
    test_data_destroy(pageable);
    test_data_destroy(pinned);
}

static const char *blocking_variable(const char *api)
{
    const char *name = strcmp(api, "cuda") == 0  ? "CUDA_LAUNCH_BLOCKING"
                       : strcmp(api, "hip") == 0 ? "HIP_LAUNCH_BLOCKING"
                                                 : NULL;
    const char *value = name ? getenv(name) : NULL;
    return value && strtol(value, NULL, 10) != 0 ? name : NULL;
}

static void examine_overlap(const session *open, size_t size, device_facts *facts)
{
    overlap run = {.plan = {.size = size,
                            .rounds = ROUNDS,
                            .workloads[WORKLOAD_COMPUTE] = true,
                            .traffics[TRAFFIC_DOWNLOAD] = true}};
    overlap_measure(&run, open);
    facts->overlap = overlap_share(run.cases, run.cases->together);
    facts->control_overlap = overlap_share(run.cases, run.cases->control);
    facts->blocking_variable = blocking_variable(facts->info.api);
}

static void examine_sample(const session *open, const struct sample *which, ferry_buffer *sink,
                           device_facts *facts)
{
    size_t size = ferry_buffer_size(sink);
    bool allocates = which->kind == FERRY_MEMORY_SHAREABLE;
    unsigned char *pages =
        allocates ? NULL : machine_map(which->kind, which->read_only, size + MIB);
    if (!allocates && !pages)
        return;
    ferry_share *share = NULL;
    ferry_share_options options = {.struct_size = sizeof options,
                                   .flags = which->read_only ? FERRY_SHARE_READ_ONLY : 0};
    must(allocates
             ? ferry_share_allocate(open->context, size, &options, &share)
             : ferry_share_create(open->context, pages + which->offset, size, &options, &share));
    sharing_facts *row = &facts->sharing[facts->sharing_count++];
    *row = (sharing_facts){which->name, .info.struct_size = sizeof row->info};
    must(ferry_share_describe(share, &row->info));
    const native_kernels *kernels = open->native->kernels;
    native_launch read = {WORKLOAD_MEMORY, kernels->handle(sink), kernels->handle(row->info.buffer),
                          size, 0};
    row->read_speed = (double)size / time_launch(kernels, &read) / 1e9;
    must(ferry_share_destroy(share));
    if (pages)
        unmap_pages(pages, size + MIB);
}

void examine_device(device_facts *facts)
{
    progress_show(-1, "%s: copies", facts->info.id);
    session open;
    if (!session_try(facts->info.id, &open)) {
        snprintf(facts->failure, sizeof facts->failure, "%s", ferry_last_error());
        return;
    }
    size_t size = facts->info.kind == FERRY_DEVICE_GPU ? 128 * MIB : 16 * MIB;
    size = MIN(size, session_largest_size(&open, 8));
    examine_copies(&open, size, facts);
    facts->has_kernels = open.native->kernels;
    if (facts->has_kernels) {
        examine_overlap(&open, size, facts);
        progress_show(-1, "%s: sharing", facts->info.id);
        ferry_buffer *sink = NULL;
        must(ferry_buffer_create(open.context, size / 8, &sink));
        for (size_t i = 0; i < COUNT(samples); i++)
            examine_sample(&open, &samples[i], sink, facts);
        ferry_buffer_release(sink);
    }
    session_close(&open);
}
