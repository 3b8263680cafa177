#include "bench/comparison.h"

#include "support/failure.h"
#include "support/json.h"
#include "support/progress.h"
#include "support/text.h"
#include "support/timing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool start_by_gpuferry(timed_method *self)
{
    self->ticket = test_data_submit(self->test_data, self->state);
    return true;
}

bool start_by_driver(timed_method *self)
{
    test_data_start_natively(self->test_data);
    return true;
}

static bool take_turn(const comparisons *all, timed_method *who, double *seconds,
                      double *call_seconds)
{
    if (who->before)
        who->before(who);
    double start = wall_clock();
    if (!who->start(who))
        return false;
    *call_seconds = wall_clock() - start;
    if (who->finish)
        who->finish(who);
    else if (who->ticket)
        must(ferry_wait(who->ticket, FERRY_FOREVER));
    else
        all->open->native->finish();
    *seconds = wall_clock() - start;
    if (who->after)
        who->after(who);
    if (who->test_data)
        test_data_check(who->test_data, who->method);
    return true;
}

void compare_methods(comparisons *all, const char *name, const char *way, const char *title,
                     timed_method *timed_methods, size_t count)
{
    if (all->count == MOST_COMPARISONS)
        refuse("--size makes more than %d tables", MOST_COMPARISONS);
    comparison *held = &all->held[all->count++];
    *held = (comparison){.name = name, .direction = way};
    snprintf(held->title, sizeof held->title, "%s%s%s", title, way ? ", " : "", way ? way : "");
    size_t rounds = all->rounds;
    double *seconds = allocate(2 * count * rounds, sizeof *seconds);
    double *call_seconds = seconds + count * rounds;
    bool absent[MOST_METHODS] = {0};
    for (size_t round = 0; round < rounds; round++) {
        progress_show((double)round / (double)rounds, "%s", held->title);
        for (size_t i = 0, at = round; i < count; i++, at += rounds)
            absent[i] =
                absent[i] || !take_turn(all, &timed_methods[i], &seconds[at], &call_seconds[at]);
    }
    progress_end();
    for (size_t i = 0; i < count; i++) {
        const timed_method *who = &timed_methods[i];
        if (!absent[i])
            held->results[held->result_count++] = (comparison_result){
                who->method, who->bytes ? who->bytes : test_data_bytes(who->test_data),
                median(seconds + i * rounds, rounds), median(call_seconds + i * rounds, rounds)};
    }
    free(seconds);
}

static double gigabytes_per_second(const comparison_result *result)
{
    return (double)result->bytes / result->seconds / 1e9;
}

static double gpuferry_ratio(const comparison *held, const comparison_result *result)
{
    return gigabytes_per_second(held->results) / gigabytes_per_second(result);
}

void comparisons_print_table(const comparisons *all)
{
    print_device_heading(&all->open->info);
    for (const comparison *held = all->held; held < all->held + all->count; held++) {
        printf("\n%s\n  %-26s %9s %9s %8s %12s %14s\n", held->title, "method", "size", "time",
               "GB/s", "in the call", "gpuferry/this");
        for (size_t i = 0; i < held->result_count; i++) {
            const comparison_result *result = &held->results[i];
            printf("  %-26s %9s %9s %8s %12s %14s\n", result->method, size_text(result->bytes).text,
                   time_text(result->seconds).text, figure_text(gigabytes_per_second(result)).text,
                   time_text(result->call_seconds).text,
                   figure_text(gpuferry_ratio(held, result)).text);
        }
    }
    puts("\nFigures are medians, and the last column is gpuferry's speed divided by that "
         "method's.\nEvery byte of every copy was checked.");
}

void comparisons_print_conditions(const comparisons *all)
{
    print_device_heading(&all->open->info);
    printf("\n%-20s %9s %14s %s\n", "condition", "size", "down / up",
           all->held->result_count > 2 ? "  inline down / up" : "");
    for (const comparison *down = all->held; down < all->held + all->count; down += 2) {
        const comparison_result *both[2] = {down[0].results, down[1].results};
        printf("%-20.*s %9s", (int)(strrchr(down->title, ',') - down->title), down->title,
               size_text(both[0]->bytes).text);
        for (size_t i = 0; i < down->result_count; i += 2)
            printf("   %5.2f / %4.2f", both[0][1].seconds / both[0][i].seconds,
                   both[1][1].seconds / both[1][i].seconds);
        putchar('\n');
    }
    puts("\nEach figure is gpuferry's median speed on pageable memory, divided by the driver's.\n"
         "An inline copy is part of a stream's own order. \"Bound as by OpenMP\" keeps the main\n"
         "thread on one core, as OMP_PROC_BIND=true does.\n"
         "Every byte of every copy was checked.");
}

void comparisons_print_json(const comparisons *all)
{
    json *tables = json_make("[]");
    for (const comparison *held = all->held; held < all->held + all->count; held++) {
        json *results = json_make("[]");
        for (size_t i = 0; i < held->result_count; i++) {
            const comparison_result *result = &held->results[i];
            json_add(results, json_make("{ss sI sf sf sf sf}", "method", result->method, "bytes",
                                        (long long)result->bytes, "seconds", result->seconds,
                                        "gb_per_second", gigabytes_per_second(result),
                                        "call_seconds", result->call_seconds, "gpuferry_ratio",
                                        gpuferry_ratio(held, result)));
        }
        json_add(tables, json_make("{ss ss? so}", "name", held->name, "direction", held->direction,
                                   "results", results));
    }
    json_print(json_make("{ss so so}", "version", ferry_version(), "device",
                         json_device(&all->open->info), "comparisons", tables));
}
