#include "history.h"

#include "process.h"

/* A smaller gain is not worth the cores that the workers take from the program. */
#define LEAST_GAIN 0.1
#define REPAYMENT 0.02
/* Savings cover a stall now and then, but must not hide for long that the host has got busy. */
#define MOST_CREDIT (20.0 * MILLISECOND)
/* The driver's time between samples, in samples. The first ran cold, so the second follows soon. */
#define FIRST_INTERVAL 8
#define LATER_INTERVAL 400

int64_t history_driver_time(const history *past, size_t bytes)
{
    /* Noise only ever makes a sample slower. */
    double least = past->driver_costs[0];
    for (size_t i = 1; i < MIN(past->samples, COUNT(past->driver_costs)); i++)
        least = MIN(least, past->driver_costs[i]);
    return (int64_t)(least * (double)bytes);
}

choice history_choose(history *past, size_t bytes, bool always)
{
    double expected = (double)history_driver_time(past, bytes);
    bool wants_sample = past->until_sample <= 0;
    past->until_sample -= expected;
    if (past->balance < 0 && !always) {
        past->balance += REPAYMENT * expected;
        return CHOICE_DRIVER;
    }
    return wants_sample ? CHOICE_SAMPLE : CHOICE_GPUFERRY;
}

void history_add_sample(history *past, size_t bytes, int64_t time)
{
    bool is_first = past->samples == 0;
    past->driver_costs[past->samples++ % COUNT(past->driver_costs)] = (double)time / (double)bytes;
    past->until_sample =
        (double)history_driver_time(past, bytes) * (is_first ? FIRST_INTERVAL : LATER_INTERVAL);
    if (is_first)
        past->balance = MILLISECOND; /* gpuferry's first copy runs cold too */
}

void history_add_copy(history *past, size_t bytes, int64_t time)
{
    double expected = (double)history_driver_time(past, bytes);
    double balance = past->balance + (1 - LEAST_GAIN) * expected - (double)time;
    past->balance = MIN(balance, MAX(MOST_CREDIT, expected / 2));
}
