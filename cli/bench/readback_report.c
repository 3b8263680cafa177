#include "bench/readback.h"
#include "support/failure.h"
#include "support/json.h"
#include "support/text.h"

#include <stdio.h>
#include <string.h>

static const struct baseline {
    const char *method;
    const char *title;
    const char *key;
    bool own_api;   /* the device's own figure counts, where it has one */
    bool or_opengl; /* and otherwise OpenGL's */
} baselines[] = {
    {"pinned", "/pinned", "ratio_to_pinned", true, false},
    {"blocking", "/glReadPixels", "ratio_to_glreadpixels", false, true},
    {"libplacebo", "/libplacebo", "ratio_to_libplacebo", true, true},
};
static const struct baseline swscale = {"libswscale", "/libswscale", "ratio_to_libswscale", true,
                                        false};

static const struct baseline *baseline_at(const readback *run, size_t i)
{
    return run->plan.conversion && i == 1 ? &swscale : &baselines[i];
}

static const char *converter_name(const readback_device *device)
{
    return device->converter == FERRY_CONVERTER_DEVICE ? "device" : "workers";
}

static double rate_of(const readback_device *device, const char *method)
{
    for (size_t i = 0; i < device->result_count; i++) {
        if (strcmp(device->results[i].method, method) == 0)
            return device->results[i].frames_per_second;
    }
    return 0;
}

/* 0 if the run has no such baseline. */
static double ratio_to(const struct baseline *baseline, const readback *run,
                       const readback_device *device, const readback_figures *result)
{
    double rate = baseline->own_api ? rate_of(device, baseline->method) : 0;
    for (size_t i = 0; i < run->device_count && rate == 0 && baseline->or_opengl; i++) {
        const readback_device *other = &run->devices[i];
        if (strcmp(other->info.api, "opengl") == 0 && other->info.kind == device->info.kind)
            rate = rate_of(other, baseline->method);
    }
    return rate > 0 ? result->frames_per_second / rate : 0;
}

static double gigabytes_per_second(const readback_figures *result)
{
    return result->frames_per_second * (double)result->frame_bytes / 1e9;
}

static void print_device(const readback *run, const readback_device *device)
{
    print_device_heading(&device->info);
    printf("%-11s %9s %7s", "method", "frames/s", "GB/s");
    for (size_t i = 0; i < COUNT(baselines); i++)
        printf(" %13s", baseline_at(run, i)->title);
    printf(" %14s %9s\n", "render thread", "if warm");
    for (size_t row = 0; row < device->result_count; row++) {
        const readback_figures *result = &device->results[row];
        printf("%-11s %9s %7s", result->method, figure_text(result->frames_per_second).text,
               figure_text(gigabytes_per_second(result)).text);
        for (size_t i = 0; i < COUNT(baselines); i++) {
            double ratio = ratio_to(baseline_at(run, i), run, device, result);
            printf(" %13s", ratio > 0 ? figure_text(ratio).text : "-");
        }
        printf(" %14s %9s\n", time_text(result->render_thread_seconds).text,
               time_text(result->warm_render_thread_seconds).text);
    }
    if (run->plan.conversion)
        printf("The last two were converted by the %s.\n", converter_name(device));
    putchar('\n');
}

void readback_print_table(const readback *run)
{
    ferry_format conversion = run->plan.conversion;
    printf("Frames of %ux%u RGBA8 (%s)%s%s, three in flight\n\n", run->plan.width, run->plan.height,
           size_text(frame_size(&run->plan)).text, conversion ? " as " : "",
           conversion ? ferry_format_name(conversion) : "");
    for (size_t i = 0; i < run->device_count; i++)
        print_device(run, &run->devices[i]);
    if (conversion)
        print_paragraph(
            "The methods pinned, plain and unconverted leave the frames as RGBA8: plain is "
            "gpuferry's download, and unconverted borrows them. The rest convert: libswscale on "
            "the render thread, libplacebo with its own shaders, workers on gpuferry's copy "
            "workers, and the last two as gpuferry chooses. GB/s counts the bytes that are "
            "delivered, so a converted frame counts for less.",
            0, TEXT_COLUMNS);
    print_paragraph(
        "The methods pinned (the API's own copy) and borrowed (gpuferry's) leave the pixels "
        "in pinned memory. The others deliver them to changing addresses from malloc(). "
        "Rates include drawing each frame. \"render thread\" is the time that this "
        "thread spends on a frame's submit and polls, at up to 60 frames a second, if it "
        "sleeps in between; \"if warm\" is the same if it spins. For methods that are "
        "not gpuferry's, both include the draw call. All figures are medians, and the "
        "pixels were checked.",
        0, TEXT_COLUMNS);
}

static json *json_result(const readback *run, const readback_device *device,
                         const readback_figures *result)
{
    json *entry =
        json_make("{ss sf sf sf sf}", "method", result->method, "frames_per_second",
                  result->frames_per_second, "gb_per_second", gigabytes_per_second(result),
                  "render_thread_seconds", result->render_thread_seconds,
                  "warm_render_thread_seconds", result->warm_render_thread_seconds);
    json_put(entry, "format", json_make("s", ferry_format_name(result->format)));
    for (size_t i = 0; i < COUNT(baselines); i++) {
        double ratio = ratio_to(baseline_at(run, i), run, device, result);
        json_put(entry, baseline_at(run, i)->key,
                 ratio > 0 ? json_make("f", ratio) : json_make("n"));
    }
    return entry;
}

void readback_print_json(const readback *run)
{
    json *devices = json_make("[]");
    for (size_t i = 0; i < run->device_count; i++) {
        const readback_device *device = &run->devices[i];
        json *results = json_make("[]");
        for (size_t row = 0; row < device->result_count; row++)
            json_add(results, json_result(run, device, &device->results[row]));
        json *entry =
            json_make("{so so}", "device", json_device(&device->info), "results", results);
        if (run->plan.conversion)
            json_put(entry, "converter", json_make("s", converter_name(device)));
        json_add(devices, entry);
    }
    json_print(json_make("{ss sI sI ss so}", "version", ferry_version(), "width",
                         (long long)run->plan.width, "height", (long long)run->plan.height,
                         "format", "RGBA8", "devices", devices));
}
