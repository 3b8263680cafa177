/* `gpuferry overlap`: whether copies and kernels run side by side, judged by the wall clock alone.
 */
#ifndef CLI_OVERLAP_H
#define CLI_OVERLAP_H

#include "baselines/kernels.h"

#define NO_OVERLAP 0.3 /* the largest hidden share that counts as none */

typedef enum traffic {
    TRAFFIC_DOWNLOAD = DOWNLOAD,
    TRAFFIC_UPLOAD = UPLOAD,
    TRAFFIC_BOTH,
    TRAFFIC_COUNT
} traffic;

extern const char *const traffic_names[TRAFFIC_COUNT];

typedef struct overlap_plan {
    size_t size;
    size_t rounds;
    bool workloads[WORKLOAD_COUNT];
    bool traffics[TRAFFIC_COUNT];
    bool is_inline;
    bool with_cpu_loop;
} overlap_plan;

/* Medians, in seconds from the common start. */
typedef struct overlap_case {
    workload workload;
    traffic traffic;
    double kernel_alone;
    double copy_alone;
    double pinned_alone;
    double kernel_together;
    double copy_together;
    double together;
    double control; /* the copy was made to wait for the kernels */
} overlap_case;

typedef enum cpu_company {
    CPU_ALONE,
    CPU_BESIDE_DIRECT,
    CPU_BESIDE_STAGED,
    CPU_COMPANY_COUNT
} cpu_company;

typedef struct overlap {
    overlap_plan plan;
    ferry_device_info device;
    overlap_case cases[WORKLOAD_COUNT * TRAFFIC_COUNT];
    size_t case_count;
    double
        cpu_loop_speeds[CPU_COMPANY_COUNT]; /* GB/s, during downloads; 0 if it was not measured */
} overlap;

void overlap_measure(overlap *run, const session *open);

/* The share of the shorter side that was hidden, when the two took `total` seconds, and its words.
 */
double overlap_share(const overlap_case *measured, double total);
const char *overlap_verdict(double share);

void overlap_print_table(const overlap *run);
void overlap_print_json(const overlap *run);
void overlap_plot(const overlap *run, const char *path);

#endif
