/* Ways to do one job, timed by turns in one run. The parts of `gpuferry bench` that compare more
 * than flat copies are made of these. */
#ifndef CLI_COMPARISON_H
#define CLI_COMPARISON_H

#include "baselines/test_data.h"

#define MOST_METHODS 8
#define MOST_COMPARISONS 160

typedef struct timed_method {
    const char *method;
    size_t bytes;
    /* `before` and `after` are optional, and not timed. start() gives false if the machine lacks
     * this method. Without finish(), the wait is for `ticket`, or else for the driver's copies. */
    void (*before)(struct timed_method *self);
    bool (*start)(struct timed_method *self);
    void (*finish)(struct timed_method *self);
    void (*after)(struct timed_method *self);
    test_data *test_data; /* optional; it is checked after each turn */
    void *state;
    ferry_ticket ticket;
} timed_method;

typedef struct comparison_result {
    const char *method;
    size_t bytes;
    double seconds;
    double call_seconds;
} comparison_result;

typedef struct comparison {
    char title[96];
    const char *name;
    const char *direction;
    comparison_result results[MOST_METHODS]; /* the first is gpuferry's */
    size_t result_count;
} comparison;

typedef struct comparisons {
    const session *open;
    size_t rounds;
    const size_t *sizes;
    size_t size_count;
    const char *trace_path;
    comparison held[MOST_COMPARISONS];
    size_t count;
} comparisons;

/* `way` is a direction, or NULL. The title is for people, and the name for programs. */
void compare_methods(comparisons *all, const char *name, const char *way, const char *title,
                     timed_method *timed_methods, size_t count);

/* Methods that move flat test data: by gpuferry on the queue in `state`, and by the driver. */
bool start_by_gpuferry(timed_method *self);
bool start_by_driver(timed_method *self);

/* The same on an inline queue of the stream that has its direction's number. */
timed_method inline_method(const char *name, test_data *load, ferry_queue *queue);

static inline const char *direction_name(direction way)
{
    return way == UPLOAD ? "upload" : "download";
}

void comparisons_inline(comparisons *all);
void comparisons_pieces(comparisons *all);
void comparisons_pipeline(comparisons *all);
void comparisons_sharing(comparisons *all);
void comparisons_tracing(comparisons *all);

void comparisons_views(comparisons *all);

/* Opens `open` afresh for each condition. Each size has a download and then an upload. */
void comparisons_conditions(comparisons *all, session *open);
void comparisons_print_conditions(const comparisons *all);

void comparisons_print_table(const comparisons *all);
void comparisons_print_json(const comparisons *all);

#endif
