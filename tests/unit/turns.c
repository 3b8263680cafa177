/* What a worker learns from its yields, with a made-up clock. */
#include "copy/turns.h"
#include "os/os.h"
#include "support/test.h"

#define START (5000 * GF_MS)

static bool sleeps_soon(const gf_turns *turns, uint64_t now)
{
    return gf_turns_linger(turns, now) < gf_turns_linger(&(gf_turns){0}, now);
}

TEST(a_worker_on_an_idle_host_stays_up)
{
    gf_turns turns = {.preempts = true};
    gf_turns_note_yield(&turns, START, START + 20 * GF_US);
    assert_false(sleeps_soon(&turns, START + GF_MS));
}

TEST(one_long_yield_is_soon_forgotten)
{
    gf_turns turns = {.preempts = true};
    for (uint64_t now = START; now < 4 * START; now += 1000 * GF_MS) {
        gf_turns_note_yield(&turns, now, now + 4 * GF_MS);
        assert_true(sleeps_soon(&turns, now + 5 * GF_MS));
        assert_false(sleeps_soon(&turns, now + 50 * GF_MS));
    }
}

TEST(a_worker_on_a_crowded_host_seldom_yields_and_notices_when_that_ends)
{
    gf_turns turns = {.preempts = true};
    size_t yields = 0;
    uint64_t now = START;
    for (; now < START + 10000 * GF_MS; now += 4 * GF_MS) {
        if (!sleeps_soon(&turns, now)) {
            gf_turns_note_yield(&turns, now, now + 4 * GF_MS);
            yields++;
        }
    }
    assert_true(yields < 20);
    assert_false(sleeps_soon(&turns, now + 1100 * GF_MS));
}

TEST(a_worker_that_cannot_preempt_goes_on_yielding)
{
    gf_turns turns = {.preempts = false};
    gf_turns_note_yield(&turns, START, START + 4 * GF_MS);
    assert_false(sleeps_soon(&turns, START + 5 * GF_MS));
}
