#include "run/run.h"
#include "support/json.h"
#include "support/text.h"

#include <stdio.h>
#include <string.h>

static const struct reason {
    const char *key;
    const char *title;
    const char *advice;
} reasons[OUTCOME_COUNT] = {
    [OUTCOME_DOWNLOAD] = {"downloads", "large pageable downloads", ""},
    [OUTCOME_UPLOAD] = {"uploads", "large pageable uploads", ""},
    [OUTCOME_SMALL] = {"small", "small copies",
                       "They are below --min-size. Fewer and larger copies would be faster."},
    [OUTCOME_PINNED] = {"pinned", "pinned memory",
                        "These already cross at the link's speed. A program that stages its data "
                        "through pinned memory spends the time in its own memcpy(), out of reach; "
                        "have it call gpuferry."},
    [OUTCOME_NOT_PAGEABLE] = {"not_host_and_device", "not host and device",
                              "Both ends are on one side of the link, or one is managed memory or "
                              "a CL_MEM_USE_HOST_PTR buffer."},
    [OUTCOME_CAPTURED] = {"captured", "in a graph", "The stream was being captured."},
    [OUTCOME_UNUSUAL] = {"unusual", "other kinds",
                         "Arrays, another context's memory, mixed batches, batches of boxes and "
                         "HIP's 3D copies are not taken over."},
    [OUTCOME_SMALL_PIECES] = {"small_pieces", "in small pieces",
                              "Narrow rows and small pieces need a kernel. The calls in "
                              "<gpuferry/pieces.h> have one."},
    [OUTCOME_ONE_CPU] = {"one_cpu", "on one CPU",
                         "gpuferry gains by copying on several. Give the program four or more."},
    [OUTCOME_UNIFIED] = {"unified_memory", "unified memory",
                         "The device works in host memory, so there is no link to fill."},
    [OUTCOME_TOO_LITTLE] = {"before_start", "before gpuferry started",
                            "Starting pays only once a context has copied 64 MiB."},
    [OUTCOME_TIMED] = {"timed", "to time the driver", "These tell what taking over gains."},
    [OUTCOME_DRIVER_AS_FAST] = {"driver_as_fast", "driver as fast",
                                "gpuferry was tried, and gained too little. More idle cores would "
                                "help; `gpuferry doctor` examines the machine."},
    [OUTCOME_DRIVER_RETURNS_EARLY] = {"driver_asynchronous", "driver does not block",
                                      "It returns before these are made, and gpuferry would not."},
    [OUTCOME_BUSY] = {"busy", "behind other work",
                      "An asynchronous call waits only so long for its stream or queue."},
    [OUTCOME_PENDING_ERROR] = {"pending_error", "after an unread error",
                               "The thread had a HIP error that gpuferry's calls would have "
                               "cleared. Have the program call hipGetLastError()."},
    [OUTCOME_SHARED_QUEUES] = {"high_priority", "high-priority streams",
                               "The program has made HIP streams of high priority. They share "
                               "hardware queues with gpuferry's, and could hold those up."},
    [OUTCOME_INTERCEPTED] = {"intercepted", "another library's",
                             "Another library intercepts these calls, and must see them whole. Put "
                             "it in LD_PRELOAD before `gpuferry run`."},
    [OUTCOME_SANITIZER] = {"thread_sanitizer", "under ThreadSanitizer",
                           "It would take gpuferry's threads for races."},
    [OUTCOME_OLD_DRIVER] =
        {"old_driver", "old driver",
         "Taking over needs NVIDIA's driver 470, ROCm 5.2, or a whole OpenCL loader."},
    [OUTCOME_FORKED] = {"forked", "in a forked child",
                        "Its parent had used the driver. Start children with spawn or exec."},
    [OUTCOME_FAILED] = {"failed", "gpuferry failed", NULL},
};

typedef struct figures {
    long long copies;
    long long bytes;
    double seconds;
} figures;

static figures sum(const tally *counts, outcome first, outcome last)
{
    figures total = {0};
    for (outcome row = first; row <= last; row++) {
        total.copies += (long long)counts->rows[row].copies;
        total.bytes += (long long)counts->rows[row].bytes;
        total.seconds += (double)counts->rows[row].nanoseconds / 1e9;
    }
    return total;
}

static const char *advice_for(const tally *counts, outcome row)
{
    static char cause[sizeof counts->failure];
    if (reasons[row].advice)
        return reasons[row].advice;
    for (size_t i = 0; i < sizeof cause - 1; i++) /* JSON must be valid UTF-8 */
        cause[i] = (char)((counts->failure[i] & 0x80) ? '?' : counts->failure[i]);
    return cause;
}

static void print_row(const tally *counts, outcome row, const char *maker)
{
    figures found = sum(counts, row, row);
    if (found.copies == 0)
        return;
    printf("  %-24s %9lld %10s %9s", reasons[row].title, found.copies,
           size_text((uint64_t)found.bytes).text, time_text(found.seconds).text);
    if (row <= OUTCOME_UPLOAD)
        printf(" %6s GB/s", figure_text((double)found.bytes / found.seconds / 1e9).text);
    printf("%*s by %s\n", row <= OUTCOME_UPLOAD ? 0 : 12, "", maker);
    const char *advice = advice_for(counts, row);
    if (*advice) {
        printf("      ");
        print_paragraph(advice, 6, 80);
    }
}

void print_report(const tally *counts, const run_options *options)
{
    if (sum(counts, 0, OUTCOME_COUNT - 1).copies == 0) {
        puts("gpuferry: the program made no CUDA copy, HIP copy or OpenCL copy that gpuferry could "
             "see");
        return;
    }
    bool only_counts = options->mode == MODE_REPORT_ONLY;
    puts("gpuferry: copies, and the time in their calls");
    for (outcome row = 0; row < OUTCOME_COUNT; row++)
        print_row(counts, row, row <= OUTCOME_UPLOAD && !only_counts ? "gpuferry" : "the driver");
    figures pageable = sum(counts, OUTCOME_DOWNLOAD, OUTCOME_UPLOAD);
    double saved = (double)counts->saved_nanoseconds / 1e9;
    if (pageable.copies == 0)
        puts(only_counts ? "gpuferry: there is nothing to take over"
                         : "gpuferry: nothing was taken over");
    else if (only_counts)
        printf("gpuferry: taking over could save part of %s\n", time_text(pageable.seconds).text);
    else
        printf("gpuferry: taking over %s about %s\n", saved < 0 ? "cost" : "saved",
               time_text(saved < 0 ? -saved : saved).text);
}

static json *json_figures(figures found)
{
    return json_make("{sI sI sf}", "copies", found.copies, "bytes", found.bytes, "seconds",
                     found.seconds);
}

void print_json_report(const tally *counts, const run_options *options, bool is_final)
{
    json *report =
        json_make("{ss sb sb sI sf}", "version", ferry_version(), "final", is_final, "taken_over",
                  options->mode != MODE_REPORT_ONLY, "min_bytes", (long long)options->least_size,
                  "saved_seconds", (double)counts->saved_nanoseconds / 1e9);
    for (outcome row = 0; row <= OUTCOME_SMALL; row++)
        json_put(report, reasons[row].key, json_figures(sum(counts, row, row)));
    json_put(report, "other", json_figures(sum(counts, OUTCOME_SMALL + 1, OUTCOME_COUNT - 1)));
    json *left = json_make("{}");
    for (outcome row = OUTCOME_SMALL + 1; row < OUTCOME_COUNT; row++) {
        if (counts->rows[row].copies == 0)
            continue;
        json *entry = json_figures(sum(counts, row, row));
        json_put(entry, "advice", json_make("s", advice_for(counts, row)));
        json_put(left, reasons[row].key, entry);
    }
    json_put(report, "reasons", left);
    json_print(report);
}
