/* What `gpuferry bench --frames` measures, and on which devices. */
#include "bench/readback.h"

#include "support/arguments.h"
#include "support/failure.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define LONGEST_SIDE 16384

static bool read_side(char **text, uint32_t *side)
{
    unsigned long value = isdigit((unsigned char)**text) ? strtoul(*text, text, 10) : 0;
    *side = (uint32_t)value;
    return value >= 1 && value <= LONGEST_SIDE;
}

static bool skip_times_sign(char **text)
{
    static const char *const signs[] = {"x", "X", "*", "\xC3\x97"};
    *text += strspn(*text, " ");
    for (size_t i = 0; i < COUNT(signs); i++) {
        if (strncmp(*text, signs[i], strlen(signs[i])) == 0) {
            *text += strlen(signs[i]);
            *text += strspn(*text, " ");
            return true;
        }
    }
    return false;
}

void readback_read_resolution(readback_plan *plan, const char *text)
{
    static const char *const names[][2] = {
        {"720p", "1280x720"},   {"1080p", "1920x1080"}, {"1440p", "2560x1440"},
        {"2160p", "3840x2160"}, {"4k", "3840x2160"},    {"8k", "7680x4320"},
    };
    trimmed plain = trim(text);
    for (size_t i = 0; i < COUNT(names); i++) {
        if (strcasecmp(plain.text, names[i][0]) == 0)
            plain = trim(names[i][1]);
    }
    char *rest = plain.text;
    if (!read_side(&rest, &plan->width) || !skip_times_sign(&rest) ||
        !read_side(&rest, &plan->height) || *rest)
        refuse("--resolution is \"%s\"; expected the likes of 1920x1080, 1080p or 4K, with sides "
               "from 1 to %d",
               text, LONGEST_SIDE);
}

void readback_read_conversion(readback_plan *plan, const char *text)
{
    static const ferry_format formats[] = {FERRY_FORMAT_NV12, FERRY_FORMAT_I420, FERRY_FORMAT_P010,
                                           FERRY_FORMAT_RGB8, FERRY_FORMAT_BGRA8};
    static const char *const names[] = {"nv12", "i420", "p010", "rgb8", "bgra8"};
    plan->conversion = formats[word_argument("--convert", text, names, COUNT(names))];
}

/* CUDA does not render, but its frames are worth converting. */
static const native_frames *renderer_of(const readback_plan *plan, const native_api *native)
{
    return plan->conversion && native == &native_cuda ? &cuda_frames : native->frames;
}

static void measure_device(readback *run, const char *device)
{
    session open = session_open_any(device);
    const native_frames *renderer = renderer_of(&run->plan, open.native);
    if (!renderer)
        refuse("--frames needs an API that renders, and %s is not one", open.info.api);
    readback_measure(&run->plan, &open, renderer, &run->devices[run->device_count++]);
    session_close(&open);
}

static void measure_every_api(readback *run)
{
    char reasons[1024] = "";
    ferry_device_info info = {.struct_size = sizeof info};
    for (size_t i = 0; ferry_device_describe(i, &info) == FERRY_OK; i++) {
        const native_api *native = native_named(info.api);
        bool measured = run->device_count > 0 &&
                        strcmp(run->devices[run->device_count - 1].info.api, info.api) == 0;
        if (!native || !renderer_of(&run->plan, native) || measured)
            continue;
        size_t used = strlen(reasons);
        if (info.status == FERRY_OK)
            measure_device(run, info.api);
        else
            snprintf(reasons + used, sizeof reasons - used, "; %s: %s", info.api, info.reason);
    }
    if (run->device_count == 0)
        die("--frames finds no device that renders%s", reasons);
}

void readback_run(readback_plan plan, const char *device, bool as_json)
{
    static readback run;
    if (plan.width == 0)
        readback_read_resolution(&plan, plan.quick ? "1280x720" : "3840x2160");
    run.plan = plan;

    if (names_a_device(device))
        measure_device(&run, device);
    else
        measure_every_api(&run);
    if (as_json)
        readback_print_json(&run);
    else
        readback_print_table(&run);
}
