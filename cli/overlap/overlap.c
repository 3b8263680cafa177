#include "overlap/overlap.h"

#include "baselines/load.h"
#include "commands.h"
#include "support/arguments.h"
#include "support/failure.h"

/* clang-format off */
static const char usage[] =
    "Usage: gpuferry overlap [OPTION]...\n"
    "Measures whether copies run at the same time as kernels, and how much each slows the other. "
    "It times the kernels alone, a copy alone, and both together.\n\n"
    DEVICE_HELP("cuda, hip, cl, vk")
    "--size SIZE\tCopy this much each time, such as 32M. The default is 1G on a GPU.\n"
    "--kernels LIST\tRun only these kernels. The choices are compute (bound by arithmetic), "
    "memory (bound by the device's memory) and gemm (a matrix product, which needs cuBLAS).\n"
    "--directions LIST\tCopy only these ways. The choices are download (device to host), upload "
    "(host to device) and both (at once).\n"
    "--inline\tUse inline queues, whose copies are part of a stream's own order, as with "
    "cudaMemcpyAsync().\n"
    ROUNDS_HELP
    JSON_HELP
    PLOT_HELP;
/* clang-format on */

int overlap_command(int argc, char **argv)
{
    static const struct option options[] = {
        DEVICE_OPTION,
        SIZE_OPTIONS,
        DIRECTION_OPTIONS,
        ROUNDS_OPTION,
        JSON_OPTION,
        PLOT_OPTION,
        {"kernels", required_argument, NULL, 'k'},
        {"inline", no_argument, NULL, 'i'},
        {0},
    };
    overlap run = {.plan = {0, 5, {true, true, true}, {true, true, true}, .with_cpu_loop = true}};
    overlap_plan *plan = &run.plan;
    shared_options asked = {.rounds = plan->rounds};
    for (int option = 0; (option = next_option(argc, argv, options, usage, 0)) != -1;) {
        switch (option) {
        case 's':
            plan->size = size_argument("--size", optarg);
            break;
        case 'k':
            choices_argument("--kernels", optarg, workload_names, WORKLOAD_COUNT, plan->workloads);
            break;
        case 'c':
            choices_argument("--directions", optarg, traffic_names, TRAFFIC_COUNT, plan->traffics);
            break;
        case 'i':
            plan->is_inline = true;
            break;
        default:
            read_shared_option(option, &asked);
        }
    }
    plan->rounds = asked.rounds;
    session open = session_open(asked.device);
    plan->size = session_fit_size(&open, "--size", plan->size, 4);
    overlap_measure(&run, &open);
    session_close(&open);
    if (run.case_count == 0)
        die("--kernels: gemm needs CUDA and cuBLAS, and cannot run on %s", run.device.id);
    if (asked.json)
        overlap_print_json(&run);
    else
        overlap_print_table(&run);
    if (asked.plot)
        overlap_plot(&run, asked.plot);
    return 0;
}
