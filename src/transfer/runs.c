#include "transfer/runs.h"

size_t gf_runs_fit(const gf_transfer *transfer, size_t start, size_t wanted, size_t most_runs)
{
    const gf_spans *device = &transfer->device;
    wanted = GF_MIN(wanted, device->size - start);
    if (transfer->permuted)
        return wanted;
    gf_walk walk = gf_walk_begin(device, start, wanted);
    gf_run run;
    for (size_t count = 0; count < most_runs && gf_walk_next(&walk, &run);)
        count++;
    return walk.position - start;
}

static gf_device_run device_run(const gf_transfer *transfer, const gf_run *run)
{
    return (gf_device_run){
        .memory = transfer->buffers[run->span]->memory,
        .offset = run->base,
        .width = run->width,
        .rows = run->rows,
        .pitch = run->rows > 1 ? (size_t)run->pitch : run->width,
    };
}

gf_copy gf_runs_staged(const gf_transfer *transfer, size_t start, size_t size, gf_device_run *runs,
                       const gf_pinned *staging, size_t offset)
{
    gf_copy copy = {
        .direction = transfer->direction,
        .runs = runs,
        .host = staging->host ? staging->host + offset : NULL,
        .pinned = staging,
        .pinned_offset = offset,
    };
    if (transfer->permuted) {
        runs[copy.run_count++] = (gf_device_run){transfer->buffers[0]->memory, 0, size, 1, size};
        copy.view = &transfer->device;
        copy.view_start = start;
        return copy;
    }
    gf_walk walk = gf_walk_begin(&transfer->device, start, size);
    for (gf_run run; gf_walk_next(&walk, &run);)
        runs[copy.run_count++] = device_run(transfer, &run);
    return copy;
}

static gf_run first_run(const gf_spans *spans, size_t start, size_t wanted)
{
    gf_walk walk = gf_walk_begin(spans, start, GF_MIN(wanted, spans->size - start));
    gf_run run = {0};
    gf_walk_next(&walk, &run);
    return run;
}

/* Cuts a run's first row into rows of `width`, which is no wider. */
static void narrow(gf_run *run, size_t width)
{
    if (run->width > width)
        *run = (gf_run){run->span, run->base, width, run->width / width, (ptrdiff_t)width};
}

gf_copy gf_runs_in_place(const gf_transfer *transfer, size_t start, size_t wanted,
                         gf_device_run *run)
{
    gf_run host = first_run(&transfer->host, start, wanted);
    gf_run device = first_run(&transfer->device, start, wanted);
    narrow(&host, device.width);
    narrow(&device, host.width);
    device.rows = GF_MIN(device.rows, host.rows);
    *run = device_run(transfer, &device);

    gf_copy copy = {
        .direction = transfer->direction,
        .runs = run,
        .run_count = 1,
        .host = (unsigned char *)host.base,
        .host_pitch = device.rows > 1 ? (size_t)host.pitch : 0,
    };
    if (transfer->pin && !transfer->pin->adopted) {
        copy.pinned = &transfer->pin->pinned;
        copy.pinned_offset = host.base - (uintptr_t)copy.pinned->host;
    }
    return copy;
}
