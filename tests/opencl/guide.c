/* What docs/opencl.md says of a read and a later kernel, for which a held queue stands in. */
#include "rigs/opencl.h"
#include "support/fixture.h"

TEST(a_read_passes_a_later_kernel_on_a_queue_of_its_own_and_not_on_the_default_one)
{
    ferry_buffer *buffer = new_buffer(MIB);
    unsigned char *passing = new_pageable(MIB);
    unsigned char *waiting = new_pageable(MIB);
    ferry_queue *reads = new_queue();
    ferry_ticket produced = 0;
    app->fill(0, buffer, 0, MIB, 0x5A);
    assert_ok(app->ticket_after(context, 0, &produced));
    app->hold(0);
    ferry_ticket behind =
        download(waiting, buffer, 0, MIB, OPTIONS(.after = &produced, .after_count = 1));
    assert_lands(download(passing, buffer, 0, MIB,
                          OPTIONS(.queue = reads, .after = &produced, .after_count = 1)));
    assert_all(passing, 0x5A, MIB);
    assert_status(ferry_poll(behind), FERRY_PENDING);
    app->release(0);
    assert_lands(behind);
    assert_all(waiting, 0x5A, MIB);
}
