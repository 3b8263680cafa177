/* What we ask of Windows. */
#include "os/mappings.h"
#include "os/shared_memory.h"
#include "support/pages.h"
#include "support/test.h"

#include <errno.h>

static gf_mapping describe(const void *start, size_t size)
{
    gf_mapping mapping;
    const void *hole = NULL;
    assert_int_equal(gf_mapping_describe(start, size, &mapping, &hole), 0);
    return mapping;
}

TEST(scratch_memory_is_of_the_kind_that_was_asked_for)
{
    const ferry_memory_kind kinds[] = {FERRY_MEMORY_HEAP, FERRY_MEMORY_POSIX_SHARED,
                                       FERRY_MEMORY_SHARED_FILE, FERRY_MEMORY_PRIVATE_FILE};
    for (size_t i = 0; i < COUNT(kinds); i++) {
        gf_scratch scratch;
        assert_int_equal(gf_scratch_create(&(gf_mapping){.kind = kinds[i]}, MIB, &scratch), 0);
        for (size_t step = 0; step < 3; step++) {
            bool writable = step != 1;
            assert_int_equal(gf_scratch_protect(&scratch, writable), 0);
            assert_int_equal(describe(scratch.pages, MIB).kind, kinds[i]);
            assert_int_equal(describe(scratch.pages, MIB).writable, writable);
            if (writable)
                scratch.pages[8 * KIB * step] = 1;
        }
        gf_scratch_destroy(&scratch);
    }
}

TEST(a_range_that_reaches_a_guard_page_has_a_hole_there)
{
    static unsigned char array[64 * KIB];
    assert_int_equal(describe(array, sizeof array).kind, FERRY_MEMORY_HEAP);
    unsigned char *memory = guarded_alloc(10000);
    gf_mapping mapping;
    const void *hole = NULL;
    assert_int_equal(gf_mapping_describe(memory, 10001, &mapping, &hole), EFAULT);
    assert_ptr_equal(hole, memory + 10000);
    guarded_free(memory, 10000);
}

TEST(shared_memory_has_one_claimant_at_a_time_and_goes_with_its_creator)
{
    gf_shared_memory made;
    gf_shared_memory opened;
    gf_shared_memory other;
    assert_int_equal(gf_shared_memory_create(NULL, MIB, &made), 0);
    assert_int_equal(gf_shared_memory_create(made.path, MIB, &other), EEXIST);
    assert_false(gf_shared_memory_is_claimed(&made));
    assert_int_equal(gf_shared_memory_open(made.path, true, &opened), 0);
    assert_int_equal(gf_shared_memory_open(made.path, true, &other), EBUSY);
    assert_true(gf_shared_memory_is_claimed(&made));
    opened.pages[MIB - 1] = 7;
    assert_true(opened.size == MIB && made.pages[MIB - 1] == 7);
    gf_shared_memory_close(&opened);
    assert_false(gf_shared_memory_is_claimed(&made));
    gf_shared_memory_close(&made);
    assert_int_equal(gf_shared_memory_open(made.path, true, &other), ENOENT);
}

enum {
    PLAYERS = 4,
    TURNS = 2000
};
static gf_signal baton;
static atomic_uint turn;

static void *play(void *first)
{
    for (unsigned own = (unsigned)(uintptr_t)first; own < TURNS; own += PLAYERS) {
        for (unsigned epoch = 0; epoch = gf_signal_epoch(&baton), turn != own;)
            gf_signal_wait(&baton, epoch, GF_NEVER);
        turn++;
        gf_signal_wake_all(&baton);
    }
    return NULL;
}

/* A wake that was lost would hang it. */
TEST(every_sleeper_is_woken)
{
    gf_thread players[PLAYERS];
    for (uintptr_t i = 0; i < PLAYERS; i++)
        assert_int_equal(gf_thread_start(&players[i], "player", play, (void *)i), 0);
    for (size_t i = 0; i < PLAYERS; i++)
        gf_thread_join(players[i]);
    assert_int_equal(turn, TURNS);
}
