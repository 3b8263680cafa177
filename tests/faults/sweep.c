#include "faults/sweep.h"

#include "faults/wrap.h"

#include <string.h>

atomic_long live_blocks;

static atomic_bool armed;
static atomic_long countdown;
static atomic_bool lasting;
static _Thread_local bool is_paused;

static bool fires(void)
{
    if (!armed || is_paused)
        return false;
    long left = countdown--;
    return left == 0 || (left < 0 && lasting);
}

void pause_faults(bool paused)
{
    is_paused = paused;
}

/* NOLINTBEGIN(bugprone-reserved-identifier) */
WRAP(void *, malloc, (size_t size), (size), NULL, 1)
WRAP(void *, calloc, (size_t count, size_t size), (count, size), NULL, 1)
WRAP(void *, realloc, (void *old, size_t size), (old, size), NULL, !old)

void __real_free(void *block);
void __wrap_free(void *block);
void __wrap_free(void *block)
{
    live_blocks -= block != NULL;
    __real_free(block);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static atomic_bool failing_the_driver;

bool system_fires(void)
{
    return !failing_the_driver && fires();
}

static bool driver_fires(void)
{
    return failing_the_driver && fires();
}

/* Returns whether the fault was reached. */
static bool run_once(bool (*scenario)(ferry_context *), long position)
{
    long blocks = live_blocks;
    size_t objects = app->live_objects();
    countdown = position;
    armed = true;
    ferry_context *own = NULL;
    ferry_open_options options = {.struct_size = sizeof options,
                                  .staging_bytes = MIB,
                                  .frame_bytes = MIB,
                                  .threads = 2,
                                  .route = route};
    ferry_status status = attach_for_test(&options, &own);
    bool succeeded = status == FERRY_OK && scenario(own);
    /* The memory of a device that is taken for lost is freed without waiting for it. */
    if (own && !failing_the_driver)
        assert_int_not_equal(ferry_progress(own), FERRY_ERROR_DEVICE_LOST);
    ferry_status closed = ferry_close(own);
    if (succeeded || !strstr(ferry_last_error(), "without a ticket"))
        assert_ok(closed);
    armed = false;

    bool reached = countdown < 0;
    assert_true(reached || succeeded);
    assert_int_equal(live_blocks, blocks);
    assert_int_equal(app->live_objects(), objects);
    return reached;
}

void sweep_faults(bool (*scenario)(ferry_context *own))
{
    NEEDS(set_fault_source);
    close_context();
    app->set_fault_source(driver_fires);
    /* A driver that fails for good is a lost device, which has tests of its own. */
    const struct {
        bool driver;
        bool lasting;
    } kinds[] = {{false, false}, {false, true}, {true, false}};
    for (size_t i = 0; i < COUNT(kinds); i++) {
        failing_the_driver = kinds[i].driver;
        lasting = kinds[i].lasting;
        /* Polls count as calls, so far into a run it is enough to sample. */
        long position = 0;
        while (run_once(scenario, position))
            position += 1 + position / 200 * (position / 50);
        assert_true(position > 10);
    }
    app->set_fault_source(NULL);
}
