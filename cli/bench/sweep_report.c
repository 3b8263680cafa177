#include "bench/sweep.h"
#include "support/json.h"
#include "support/text.h"

#include <stdio.h>

const char *scenario_title(scenario which)
{
    static const char *const titles[] = {"Download", "Download to new, untouched pages", "Upload"};
    return titles[which];
}

static void print_cell(int width, bool known, short_text text)
{
    printf(" %*s", width, known ? text.text : "-");
}

static void print_row(size_t size, const figures results[METHOD_COUNT])
{
    const figures *ours = &results[METHOD_GPUFERRY];
    const figures *driver = &results[METHOD_DRIVER];
    printf("%9s", size_text(size).text);
    for (method way = 0; way < METHOD_COUNT; way++)
        print_cell(8, results[way].copies, figure_text(gigabytes_per_second(&results[way], size)));
    printf(" |");
    print_cell(8, ours->copies, time_text(ours->seconds));
    for (method way = METHOD_PINNED; way <= METHOD_DRIVER; way++)
        print_cell(7, ours->copies && results[way].copies,
                   figure_text(results[way].seconds / ours->seconds));
    printf(" |");
    print_cell(8, driver->copies, time_text(driver->call_seconds));
    print_cell(8, ours->copies, time_text(ours->call_seconds));
    printf(" |");
    print_cell(6, driver->copies, figure_text(driver->cpu_seconds_per_gib));
    print_cell(8, ours->copies, figure_text(ours->cpu_seconds_per_gib));
    putchar('\n');
}

static bool has_figures(const figures results[METHOD_COUNT])
{
    size_t copies = 0;
    for (method way = 0; way < METHOD_COUNT; way++)
        copies += results[way].copies;
    return copies > 0;
}

static void print_heading(scenario which)
{
    printf("\n%-33s %20s | %-24s | %-17s | %s\n%9s", scenario_title(which), "GB/s",
           "gpuferry, and its speed", "time in the call", "CPU s per GiB", "size");
    for (method way = 0; way < METHOD_COUNT; way++)
        printf(" %8s", method_names[way]);
    printf(" | %8s %7s %7s | %8s %8s | %6s %8s\n", "time", "/pinned", "/driver", "driver",
           "gpuferry", "driver", "gpuferry");
}

void sweep_print_table(const sweep *run)
{
    print_device_heading(&run->device);
    printf("gpuferry has %u copy worker%s", (unsigned)run->stats.threads,
           run->stats.threads == 1 ? "" : "s");
    if (run->stats.staging_bytes > 0)
        printf(", and %s of pinned memory to copy through",
               size_text(run->stats.staging_bytes).text);
    puts(".");
    for (scenario which = 0; which < SCENARIO_COUNT; which++) {
        size_t rows = 0;
        for (size_t i = 0; i < run->plan.size_count; i++) {
            if (!has_figures(run->results[which][i]))
                continue;
            if (rows++ == 0)
                print_heading(which);
            print_row(run->plan.sizes[i], run->results[which][i]);
        }
    }
    putchar('\n');
    print_paragraph(
        "The driver copies pinned memory (pinned), pageable memory (driver), and pageable "
        "memory that it pins anew each time (register). gpuferry copies pageable memory "
        "(gpuferry) and pinned memory (direct). Figures are medians, from the call until "
        "the data has arrived. Every byte of every copy was checked.",
        0, TEXT_COLUMNS);
}

static json *json_result(scenario which, size_t size, method way, const figures *result)
{
    return json_make("{ss ss sI ss ss? sI sf sf sf sf}", "direction",
                     which == SCENARIO_UPLOAD ? "upload" : "download", "pages",
                     which == SCENARIO_UNTOUCHED ? "untouched" : "warm", "bytes", (long long)size,
                     "method", method_names[way], "route",
                     result->route ? ferry_route_name(result->route) : NULL, "copies",
                     (long long)result->copies, "seconds", result->seconds, "gb_per_second",
                     gigabytes_per_second(result, size), "call_seconds", result->call_seconds,
                     "cpu_seconds_per_gib", result->cpu_seconds_per_gib);
}

void sweep_print_json(const sweep *run)
{
    json *results = json_make("[]");
    for (scenario which = 0; which < SCENARIO_COUNT; which++) {
        for (size_t i = 0; i < run->plan.size_count; i++) {
            for (method way = 0; way < METHOD_COUNT; way++) {
                const figures *result = &run->results[which][i][way];
                if (result->copies > 0)
                    json_add(results, json_result(which, run->plan.sizes[i], way, result));
            }
        }
    }
    json_print(json_make("{ss so sI sI sf so}", "version", ferry_version(), "device",
                         json_device(&run->device), "threads", (long long)run->stats.threads,
                         "staging_bytes", (long long)run->stats.staging_bytes, "idle_seconds",
                         run->plan.idle_seconds, "results", results));
}
