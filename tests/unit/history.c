/* The choice between the driver and gpuferry, on made-up times. */
#include "base/history.h"
#include "support/test.h"

#define SIZE (32 * MIB)
#define SAMPLE (4 * MIB)

/* Nanoseconds for each byte. */
typedef struct host {
    double driver;
    double gpuferry;
} host;

/* Gives the speed of some copies, against the driver's alone. */
static double run(gf_history *past, host costs, size_t copies)
{
    double time = 0;
    for (size_t i = 0; i < copies; i++) {
        gf_copier chosen = gf_history_choose(past, SIZE, false);
        if (chosen == GF_COPIER_SAMPLE) {
            gf_history_add_sample(past, SAMPLE, (int64_t)(costs.driver * SAMPLE));
            time += costs.driver * SAMPLE;
        }
        if (chosen != GF_COPIER_DRIVER)
            gf_history_add_copy(past, SIZE, (int64_t)(costs.gpuferry * SIZE), false);
        time += (chosen == GF_COPIER_DRIVER ? costs.driver : costs.gpuferry) * SIZE;
    }
    return costs.driver * SIZE * (double)copies / time;
}

TEST(a_gain_is_kept_nearly_whole)
{
    assert_true(run(&(gf_history){0}, (host){0.1, 0.02}, 1000) > 4.9);
}

TEST(a_loss_of_any_size_costs_a_few_percent)
{
    const double ratios[] = {1, 1.1, 1.5, 3, 10};
    for (size_t i = 0; i < COUNT(ratios); i++)
        assert_true(run(&(gf_history){0}, (host){0.1, 0.1 * ratios[i]}, 1000) > 0.97);
}

TEST(one_large_loss_is_enough_to_step_aside)
{
    gf_history past = {0};
    run(&past, (host){0.1, 0.2}, 1);
    assert_int_equal(gf_history_choose(&past, SIZE, false), GF_COPIER_DRIVER);
    assert_int_not_equal(gf_history_choose(&past, SIZE, true), GF_COPIER_DRIVER);
}

TEST(the_choice_follows_a_host_that_gets_busy_and_then_idle)
{
    gf_history past = {0};
    run(&past, (host){0.1, 0.02}, 10000);
    assert_true(run(&past, (host){0.1, 0.3}, 500) > 0.95);
    run(&past, (host){0.1, 0.02}, 200);
    assert_true(run(&past, (host){0.1, 0.02}, 1000) > 4.9);
}

TEST(one_stall_among_gains_changes_nothing)
{
    gf_history past = {0};
    run(&past, (host){0.1, 0.02}, 20);
    run(&past, (host){0.1, 0.4}, 1);
    assert_true(run(&past, (host){0.1, 0.02}, 10) > 4.5);
}

TEST(a_cold_first_copy_is_forgiven_unless_it_is_very_slow)
{
    for (int64_t milliseconds = 10; milliseconds <= 100; milliseconds *= 10) {
        gf_history past = {0};
        gf_history_add_sample(&past, SAMPLE, SAMPLE / 10);
        gf_history_add_copy(&past, SIZE, milliseconds * (int64_t)MILLISECOND, true);
        assert_int_equal(gf_history_choose(&past, SIZE, false) == GF_COPIER_DRIVER,
                         milliseconds == 100);
    }
}

TEST(a_slow_first_sample_does_not_flatter_gpuferry_for_long)
{
    gf_history past = {0};
    run(&past, (host){1, 0.15}, 1);
    run(&past, (host){0.1, 0.15}, 1);
    assert_int_equal(gf_history_choose(&past, SIZE, false), GF_COPIER_DRIVER);
}

/* The same for a blocking copy, whose sample is a part of it. gpuferry takes `waking` nanoseconds
 * longer after the driver has had a turn. */
static double run_lazily(gf_lazy_history *history, host costs, size_t size, double waking)
{
    double time = 0;
    bool is_awake = false;
    for (int i = 0; i < 1000; i++) {
        gf_copier chosen = gf_lazy_history_choose(history, size);
        size_t theirs = chosen == GF_COPIER_DRIVER   ? size
                        : chosen == GF_COPIER_SAMPLE ? (size < SAMPLE ? size : SAMPLE)
                                                     : 0;
        double driver = costs.driver * (double)theirs;
        double ours = costs.gpuferry * (double)(size - theirs) + (is_awake ? 0 : waking);
        if (chosen == GF_COPIER_SAMPLE)
            gf_history_add_sample(&history->past, theirs, (int64_t)driver);
        if (theirs < size)
            gf_lazy_history_add_copy(history, size - theirs, (int64_t)ours);
        is_awake = theirs < size || (is_awake && chosen == GF_COPIER_SAMPLE);
        time += driver + (theirs < size ? ours : 0);
    }
    return costs.driver * (double)size * 1000 / time;
}

TEST(the_driver_is_never_timed_beside_a_full_link)
{
    gf_lazy_history history = {0};
    assert_true(run_lazily(&history, (host){0.1, 0.02}, SIZE, 0) > 4.99);
    assert_int_equal(history.past.samples, 0);
}

TEST(blocking_copies_lose_little_and_win_again_when_the_host_allows)
{
    for (size_t size = 256 * KIB; size <= SIZE; size *= 4) {
        gf_lazy_history history = {0};
        assert_true(run_lazily(&history, (host){0.1, 0.2}, size, 0) > 0.94);
        /* With the workers asleep each retry loses, unless a second copy follows it. */
        assert_true(run_lazily(&history, (host){0.1, 0.07}, size, 50000) > 1.3);
    }
}
