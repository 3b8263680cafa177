/* The search, on made-up hosts with a made-up clock. */
#include "copy/search.h"
#include "support/test.h"

#define CHUNK (4 * MIB)
#define STAGING (32.0 * MIB)
#define LINK 55.0 /* bytes in a nanosecond, as are all rates here */

static const gf_stores stores[GF_SEARCH_STORES] = {
    GF_STORES_UNCACHED, GF_STORES_INTERLEAVED, GF_STORES_STREAMING, GF_STORES_INTERLEAVED_MIXED};

typedef struct host {
    double core_rate;
    double interleaved_rate;
    unsigned workers_that_halve_the_link; /* or 0 */
    double noise;

    gf_search search;
    uint64_t seed;
    double now;
} host;

/* Downloads so many bytes, and gives their rate. Slow workers let staging fill up. */
static double download(host *made_up, size_t size)
{
    if (!made_up->search.stores) {
        gf_choice first = {12, GF_STORES_STREAMING, false};
        made_up->search =
            (gf_search){.best = first, .most_workers = 12, .stores = stores, .current = first};
    }
    gf_search_restart(&made_up->search);
    double start = made_up->now;
    double backlog = 0;
    double copying = 1;
    for (size_t done = 0; done < size; done += CHUNK) {
        gf_choice choice =
            gf_search_next(&made_up->search, CHUNK, (size_t)backlog, (uint64_t)made_up->now);
        unsigned limit = made_up->workers_that_halve_the_link;
        double link = limit && choice.workers >= limit ? LINK / 2 : LINK;
        copying =
            choice.workers * (choice.stores == GF_STORES_INTERLEAVED ? made_up->interleaved_rate
                                                                     : made_up->core_rate);
        backlog += CHUNK;
        double took = CHUNK / link > (backlog - STAGING) / copying ? CHUNK / link
                                                                   : (backlog - STAGING) / copying;
        took *= 1 + made_up->noise * (double)random_below(&made_up->seed, 100) / 100;
        backlog = backlog > took * copying ? backlog - took * copying : 0;
        made_up->now += took;
    }
    made_up->now += backlog / copying;
    return (double)size / (made_up->now - start);
}

static double settled_rate(host *made_up, size_t size)
{
    for (size_t done = 0; done < 4096 * MIB; done += size)
        download(made_up, size);
    return download(made_up, 8192 * MIB);
}

TEST(a_search_keeps_only_the_workers_that_fill_the_link)
{
    host good = {.core_rate = 14, .interleaved_rate = 10};
    assert_true(download(&good, 1024 * MIB) > 0.97 * LINK);
    assert_true(settled_rate(&good, 1024 * MIB) > 0.98 * LINK);
    assert_int_equal(good.search.best.workers, 4);
}

TEST(a_search_can_keep_workers_that_the_link_does_not_need)
{
    host good = {.core_rate = 14, .interleaved_rate = 10};
    download(&good, CHUNK);
    good.search.keeps_workers = true;
    assert_true(settled_rate(&good, 1024 * MIB) > 0.98 * LINK);
    assert_int_equal(good.search.best.workers, 12);
}

TEST(a_search_escapes_from_workers_that_slow_the_link)
{
    host poor = {.core_rate = 14, .interleaved_rate = 14, .workers_that_halve_the_link = 6};
    assert_true(download(&poor, 1024 * MIB) > 0.7 * LINK);
    assert_true(settled_rate(&poor, 1024 * MIB) > 0.97 * LINK);
}

TEST(a_search_finds_the_faster_loop_through_noise_and_short_transfers)
{
    for (uint64_t seed = 1; seed <= 20; seed++) {
        host slow = {.core_rate = 2, .interleaved_rate = 3, .noise = 0.2, .seed = seed};
        assert_true(settled_rate(&slow, 128 * MIB) > 0.95 * 12 * 3);
        assert_int_equal(slow.search.best.stores, GF_STORES_INTERLEAVED);
    }
}
