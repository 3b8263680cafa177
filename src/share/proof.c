#include "share/proof.h"

#include "share/attach.h"

#include <stdlib.h>
#include <string.h>

#define PAGE (4 * GF_KIB)
#define SCRATCH_BYTES (128 * GF_KIB)

/* Two places are tried. A kernel has read the near one before, so a cache may hold it. Nothing has
 * read the far one, so only a copy of the whole buffer can be stale there. */
#define NEAR_SPOT ((size_t)0)
#define FAR_SPOT (SCRATCH_BYTES - SPOT_BYTES)
#define SPOT_BYTES ((size_t)256)

/* All that is known to change a driver's mind. */
typedef struct traits {
    uint64_t kind, volume, read_only, writable, address_alignment, size_alignment;
} traits;

typedef struct gf_proof {
    traits key;
    gf_finding finding;
} gf_proof;

typedef struct proofs {
    gf_part part; /* whose lock is held through a trial */
    gf_proof *items;
    size_t count;
} proofs;

static void forget_proofs(gf_part *part)
{
    free(((proofs *)part)->items);
}

static const gf_part_type proofs_type = {
    .size = sizeof(proofs), .rank = GF_LOCK_FEATURE, .close = forget_proofs};

typedef struct trial {
    gf_device *device;
    gf_scratch scratch;
    bool is_protected;
    gf_shared shared;
    gf_memory *witness; /* device memory, through which the host sees what a kernel saw */
    unsigned char value[SPOT_BYTES];
} trial;

/* Every byte differs from the last value's, and the whole from what old memory may hold. */
static void draw_value(trial *test)
{
    uint64_t noise = gf_now();
    for (size_t i = 0; i < SPOT_BYTES; i++)
        test->value[i] += (unsigned char)(noise >> i % 29 | 1);
}

static ferry_status copy_spot(const trial *test, gf_direction direction, gf_memory *memory,
                              size_t spot, unsigned char *host)
{
    gf_device_run run = {memory, spot, SPOT_BYTES, 1, SPOT_BYTES};
    gf_copy copy = {.direction = direction, .runs = &run, .run_count = 1};
    copy.host = host;
    return gf_drain_if_failed(test->device,
                              test->device->backend->copy_blocking(test->device, &copy));
}

static ferry_status run_kernel(const trial *test, gf_memory *dst, gf_memory *src, size_t spot)
{
    gf_device *device = test->device;
    return gf_drain_if_failed(device,
                              device->backend->shares->probe(device, dst, src, spot, SPOT_BYTES));
}

static ferry_status protect(const trial *test, bool writable)
{
    int error = test->is_protected ? gf_scratch_protect(&test->scratch, writable) : 0;
    return error ? gf_fail(FERRY_ERROR_SYSTEM, "cannot protect scratch memory: %s", strerror(error))
                 : FERRY_OK;
}

static ferry_status kernel_sees_host(trial *test, size_t spot, bool hands_over, bool *seen)
{
    unsigned char *host = test->shared.host + spot;
    unsigned char found[SPOT_BYTES];
    draw_value(test);
    GF_TRY(protect(test, true));
    memcpy(host, test->value, SPOT_BYTES);
    GF_TRY(protect(test, false));
    if (hands_over)
        GF_TRY(copy_spot(test, GF_UPLOAD, test->shared.memory, spot, host));
    GF_TRY(run_kernel(test, test->witness, test->shared.memory, spot));
    GF_TRY(copy_spot(test, GF_DOWNLOAD, test->witness, spot, found));
    *seen = memcmp(found, test->value, SPOT_BYTES) == 0;
    return FERRY_OK;
}

static ferry_status host_sees_kernel(trial *test, bool hands_over, bool *seen)
{
    *seen = true;
    if (test->shared.read_only)
        return FERRY_OK;
    unsigned char *host = test->shared.host + NEAR_SPOT;
    draw_value(test);
    GF_TRY(copy_spot(test, GF_UPLOAD, test->witness, NEAR_SPOT, test->value));
    GF_TRY(run_kernel(test, test->shared.memory, test->witness, NEAR_SPOT));
    if (hands_over)
        GF_TRY(copy_spot(test, GF_DOWNLOAD, test->shared.memory, NEAR_SPOT, host));
    *seen = memcmp(host, test->value, SPOT_BYTES) == 0;
    return FERRY_OK;
}

static ferry_status conclude(gf_finding *finding, ferry_verdict verdict, const char *seen)
{
    finding->verdict = verdict;
    snprintf(finding->reason, sizeof finding->reason,
             "%s (tried on scratch memory of the same kind and alignment)", seen);
    return FERRY_OK;
}

static ferry_status observe(trial *test, gf_finding *finding)
{
    bool near_seen = false;
    bool far_seen = false;
    bool host_saw = false;
    GF_TRY(kernel_sees_host(test, NEAR_SPOT, false, &near_seen)); /* any copy is made by now */
    GF_TRY(kernel_sees_host(test, NEAR_SPOT, false, &near_seen));
    GF_TRY(kernel_sees_host(test, FAR_SPOT, false, &far_seen));
    GF_TRY(host_sees_kernel(test, false, &host_saw));
    if (!far_seen)
        return conclude(finding, FERRY_VERDICT_MIRRORED,
                        "the driver keeps a hidden copy: a second kernel saw the old value");
    if (near_seen && host_saw)
        return conclude(
            finding, FERRY_VERDICT_COHERENT,
            test->shared.read_only
                ? "a kernel saw the host's fresh values, with no map call"
                : "a kernel and the host saw each other's fresh values, with no map call");
    bool hands_over = test->device->backend->shares->hands_over_by_copy;
    GF_TRY(kernel_sees_host(test, NEAR_SPOT, hands_over, &near_seen));
    GF_TRY(host_sees_kernel(test, hands_over, &host_saw));
    if (hands_over && near_seen && host_saw)
        return conclude(finding, FERRY_VERDICT_IN_PLACE,
                        "kernels reach the memory, but some values crossed only with a hand-over");
    return conclude(finding, FERRY_VERDICT_MIRRORED,
                    "kernels reach the memory, but no call made every fresh value cross");
}

/* Gives FERRY_PENDING if there can be no proof, with the cause in ferry_last_error(). */
static ferry_status observe_attached(gf_call *call, trial *test, gf_finding *finding)
{
    const gf_backend *backend = call->device->backend;
    ferry_status status = backend->memory_create(call->device, SCRATCH_BYTES, &test->witness);
    if (status == FERRY_OK) {
        status = observe(test, finding);
        backend->memory_destroy(call->device, test->witness);
    }
    gf_shared_detach(call, &test->shared);
    if (status == FERRY_OK || status == FERRY_ERROR_DEVICE_LOST)
        return status;
    return gf_fail(FERRY_PENDING, "no kernel could be run: %s", ferry_last_error());
}

static ferry_status run_trial(gf_call *call, const gf_mapping *mapping, const gf_shared *subject,
                              gf_finding *finding)
{
    trial test = {
        .device = call->device,
        .shared = {.size = SCRATCH_BYTES + subject->size % PAGE, .read_only = subject->read_only}};
    if (mapping->kind == FERRY_MEMORY_SHAREABLE) {
        GF_TRY(call->device->backend->shares->allocate(call->device, &test.shared));
        return observe_attached(call, &test, finding);
    }
    if (mapping->kind == FERRY_MEMORY_OTHER)
        return gf_fail(FERRY_PENDING,
                       "the memory is a device's, or of several kinds, so no scratch "
                       "memory is like it");
    int error = gf_scratch_create(mapping, SCRATCH_BYTES + 2 * PAGE, &test.scratch);
    if (error)
        return gf_fail(FERRY_PENDING, "no scratch memory like it can be made%s%s: %s",
                       *mapping->folder ? " in " : "", mapping->folder, strerror(error));
    test.shared.host = test.scratch.pages + (uintptr_t)subject->host % PAGE;
    test.is_protected = !mapping->writable;
    ferry_status status = protect(&test, false);
    if (status == FERRY_OK)
        status = gf_shared_attach(call, &test.shared);
    if (status == FERRY_ERROR_DRIVER && mapping->kind == FERRY_MEMORY_SHARED_FILE &&
        !subject->read_only)
        gf_set_error("Linux lets no driver pin a writable, shared mapping of a disk file (%s)",
                     ferry_last_error());
    if (status == FERRY_OK)
        status = observe_attached(call, &test, finding);
    gf_scratch_destroy(&test.scratch);
    return status;
}

static uint64_t alignment_of(uintptr_t value)
{
    value |= PAGE;
    return value & -value;
}

static ferry_status recall_or_try(gf_call *call, proofs *known, const gf_mapping *mapping,
                                  const gf_shared *subject, gf_finding *finding)
{
    traits key = {mapping->kind,
                  mapping->volume,
                  subject->read_only,
                  mapping->writable,
                  alignment_of((uintptr_t)subject->host),
                  alignment_of(subject->size)};
    for (size_t i = 0; i < known->count; i++) {
        if (memcmp(&known->items[i].key, &key, sizeof key) == 0) {
            *finding = known->items[i].finding;
            return FERRY_OK;
        }
    }
    GF_TRY(run_trial(call, mapping, subject, finding));
    gf_proof *items = realloc(known->items, (known->count + 1) * sizeof *items);
    if (items) {
        known->items = items;
        items[known->count++] = (gf_proof){key, *finding};
    }
    return FERRY_OK;
}

ferry_status gf_prove(gf_call *call, const gf_mapping *mapping, const gf_shared *subject,
                      gf_finding *finding)
{
    GF_TRY(gf_part_open(call->context, &proofs_type));
    proofs *known = gf_part_find(call->context, &proofs_type);
    gf_lock(&known->part.lock);
    ferry_status status = recall_or_try(call, known, mapping, subject, finding);
    gf_unlock(&known->part.lock);
    if (status != FERRY_PENDING)
        return status;
    finding->verdict = FERRY_VERDICT_UNPROVEN;
    snprintf(finding->reason, sizeof finding->reason, "%s", ferry_last_error());
    return FERRY_OK;
}
