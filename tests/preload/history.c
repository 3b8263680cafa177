/* The launcher's choice between the driver and gpuferry, on made-up times. */
#include "../../preload/history.h"
#include "support/test.h"

#define SIZE (32 * MIB)
#define SAMPLE (4 * MIB)

/* Nanoseconds for each byte. */
typedef struct host {
    double driver;
    double gpuferry;
} host;

/* Gives the speed of some copies, against the driver's alone. */
static double run(history *past, host costs, size_t copies)
{
    double time = 0;
    for (size_t i = 0; i < copies; i++) {
        choice chosen = history_choose(past, SIZE, false);
        if (chosen == CHOICE_SAMPLE) {
            history_add_sample(past, SAMPLE, (int64_t)(costs.driver * SAMPLE));
            time += costs.driver * SAMPLE;
        }
        if (chosen != CHOICE_DRIVER)
            history_add_copy(past, SIZE, (int64_t)(costs.gpuferry * SIZE), false);
        time += (chosen == CHOICE_DRIVER ? costs.driver : costs.gpuferry) * SIZE;
    }
    return costs.driver * SIZE * (double)copies / time;
}

TEST(a_gain_is_kept_nearly_whole)
{
    assert_true(run(&(history){0}, (host){0.1, 0.02}, 1000) > 4.9);
}

TEST(a_loss_of_any_size_costs_a_few_percent)
{
    const double ratios[] = {1, 1.1, 1.5, 3, 10};
    for (size_t i = 0; i < COUNT(ratios); i++)
        assert_true(run(&(history){0}, (host){0.1, 0.1 * ratios[i]}, 1000) > 0.97);
}

TEST(one_large_loss_is_enough_to_step_aside)
{
    history past = {0};
    run(&past, (host){0.1, 0.2}, 1);
    assert_int_equal(history_choose(&past, SIZE, false), CHOICE_DRIVER);
    assert_int_not_equal(history_choose(&past, SIZE, true), CHOICE_DRIVER);
}

TEST(it_follows_a_host_that_gets_busy_and_then_idle)
{
    history past = {0};
    run(&past, (host){0.1, 0.02}, 10000);
    assert_true(run(&past, (host){0.1, 0.3}, 500) > 0.95);
    run(&past, (host){0.1, 0.02}, 200);
    assert_true(run(&past, (host){0.1, 0.02}, 1000) > 4.9);
}

TEST(one_stall_among_gains_changes_nothing)
{
    history past = {0};
    run(&past, (host){0.1, 0.02}, 20);
    run(&past, (host){0.1, 0.4}, 1);
    assert_true(run(&past, (host){0.1, 0.02}, 10) > 4.5);
}

TEST(a_cold_first_copy_is_forgiven_unless_it_is_very_slow)
{
    for (int64_t milliseconds = 10; milliseconds <= 100; milliseconds *= 10) {
        history past = {0};
        history_add_sample(&past, SAMPLE, SAMPLE / 10);
        history_add_copy(&past, SIZE, milliseconds * (int64_t)MILLISECOND, true);
        assert_int_equal(history_choose(&past, SIZE, false) == CHOICE_DRIVER, milliseconds == 100);
    }
}

TEST(a_slow_first_sample_does_not_flatter_gpuferry_for_long)
{
    history past = {0};
    run(&past, (host){1, 0.15}, 1);
    run(&past, (host){0.1, 0.15}, 1);
    assert_int_equal(history_choose(&past, SIZE, false), CHOICE_DRIVER);
}

int main(void)
{
    return run_all_tests("history", NULL, NULL);
}
