#include "overlap/overlap.h"

#include "baselines/load.h"
#include "commands.h"
#include "support/arguments.h"
#include "support/failure.h"
#include "support/json.h"
#include "support/svg.h"

static const char usage[] =
    "Usage: gpuferry overlap [OPTION]...\n"
    "Tells whether copies run beside kernels, and what each costs the other.\n\n"
    "  --device ID        such as cuda or opencl:1 (default: the first GPU)\n"
    "  --size SIZE        of each copy (default: 1 GiB on a GPU)\n"
    "  --kernels LIST     of compute, memory, gemm (default: all; gemm needs cuBLAS)\n"
    "  --directions LIST  of download, upload, both (default: all)\n"
    "  --inline           copy on inline queues\n"
    "  --rounds N         times to measure each figure (default: 5)\n"
    "  --json             write JSON in place of the table\n"
    "  --plot FILE.svg    also draw the results\n";

int overlap_command(int argc, char **argv)
{
    static const struct option options[] = {
        {"device", required_argument, NULL, 'd'},
        {"size", required_argument, NULL, 's'},
        {"kernels", required_argument, NULL, 'k'},
        {"directions", required_argument, NULL, 't'},
        {"inline", no_argument, NULL, 'i'},
        {"rounds", required_argument, NULL, 'r'},
        {"json", no_argument, NULL, 'j'},
        {"plot", required_argument, NULL, 'p'},
        {0},
    };
    overlap run = {.plan = {0, 5, {true, true, true}, {true, true, true}, .with_cpu_loop = true}};
    overlap_plan *plan = &run.plan;
    const char *device = NULL;
    const char *plot = NULL;
    bool as_json = false;
    for (int option = 0; (option = next_option(argc, argv, options, usage, 0)) != -1;) {
        switch (option) {
        case 'd':
            device = optarg;
            break;
        case 's':
            plan->size = size_argument("--size", optarg);
            break;
        case 'k':
            choices_argument("--kernels", optarg, workload_names, WORKLOAD_COUNT, plan->workloads);
            break;
        case 't':
            choices_argument("--directions", optarg, traffic_names, TRAFFIC_COUNT, plan->traffics);
            break;
        case 'i':
            plan->is_inline = true;
            break;
        case 'r':
            plan->rounds = count_argument("--rounds", optarg, 1, 1000);
            break;
        case 'j':
            json_require();
            as_json = true;
            break;
        default:
            svg_check_path(optarg);
            plot = optarg;
        }
    }
    session open = session_open(device);
    plan->size = session_fit_size(&open, "--size", plan->size, 4);
    overlap_measure(&run, &open);
    session_close(&open);
    if (run.case_count == 0)
        die("--kernels: none of them can run on %s", run.device.id);
    if (as_json)
        overlap_print_json(&run);
    else
        overlap_print_table(&run);
    if (plot)
        overlap_plot(&run, plot);
    return 0;
}
