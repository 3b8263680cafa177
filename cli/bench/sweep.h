/* `gpuferry bench`: flat transfers of several sizes, by gpuferry and by the driver. */
#ifndef CLI_SWEEP_H
#define CLI_SWEEP_H

#include "baselines/native.h"

#define MOST_SIZES 64

typedef enum method {
    METHOD_PINNED,
    METHOD_DRIVER,
    METHOD_REGISTER,
    METHOD_GPUFERRY,
    METHOD_DIRECT,
    METHOD_COUNT
} method;

extern const char *const method_names[METHOD_COUNT];

typedef enum scenario {
    SCENARIO_DOWNLOAD,
    SCENARIO_UNTOUCHED,
    SCENARIO_UPLOAD,
    SCENARIO_COUNT
} scenario;

typedef struct sweep_plan {
    size_t sizes[MOST_SIZES]; /* rising */
    size_t size_count;
    bool methods[METHOD_COUNT];
    bool scenarios[SCENARIO_COUNT];
    size_t rounds;
    size_t rotation;     /* bytes that addresses move through before they repeat */
    double idle_seconds; /* before each copy */
} sweep_plan;

typedef struct figures {
    size_t copies; /* 0 if it was not measured */
    double seconds;
    double call_seconds;
    double cpu_seconds_per_gib;
    ferry_route route;
} figures;

typedef struct sweep {
    sweep_plan plan;
    ferry_device_info device;
    ferry_context_stats stats;
    figures results[SCENARIO_COUNT][MOST_SIZES][METHOD_COUNT];
} sweep;

static inline double gigabytes_per_second(const figures *result, size_t size)
{
    return (double)size / result->seconds / 1e9;
}

void sweep_measure(sweep *run, const session *open);

const char *scenario_title(scenario which);
void sweep_print_table(const sweep *run);
void sweep_print_json(const sweep *run);
void sweep_plot(const sweep *run, const char *path);

#endif
