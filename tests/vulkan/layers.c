/* The other tests count on the validation layers, so this one proves that they are watching. */
#include "vulkan/scene.h"

#include <string.h>

static bool saw_hazard;

static void note_message(const char *message)
{
    saw_hazard |= strstr(message, "WRITE_AFTER_WRITE") != NULL;
}

TEST(the_layers_catch_a_missing_barrier)
{
    if (!vulkan_is_validated())
        skip_because("this run has no validation layers");
    vulkan_work *work = vulkan_begin(0);
    vulkan_give_buffer(work, 4, false);
    vulkan_expect_messages(note_message);
    vk.CmdFillBuffer(work->commands, work->buffer, 0, 4, 1);
    vk.CmdFillBuffer(work->commands, work->buffer, 0, 4, 2);
    vulkan_expect_messages(NULL);
    vulkan_submit_and_wait(work);
    assert_true(saw_hazard);
}
