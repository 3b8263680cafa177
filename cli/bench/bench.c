#include "bench/comparison.h"
#include "bench/readback.h"
#include "bench/sweep.h"
#include "commands.h"
#include "support/arguments.h"
#include "support/failure.h"
#include "support/json.h"
#include "support/svg.h"

#include <stdlib.h>
#include <string.h>

#define MIB ((size_t)1 << 20)

static const char usage[] =
    "Usage: gpuferry bench [OPTION]...\n"
    "Measures transfers beside the driver's own copies, and checks every byte.\n\n"
    "  --device ID      such as cuda or opencl:1 (default: the first GPU)\n"
    "  --sizes LIST     such as 4K,32MiB,1.5GB (default: 4 bytes to 1 GiB)\n"
    "  --methods LIST   of pinned, driver, register, gpuferry, direct (default: all)\n"
    "  --cases LIST     of download, untouched, upload (default: all)\n"
    "  --rounds N       turns that each method gets (default: 5)\n"
    "  --idle MS        sleep this long before each copy (default: back to back)\n"
    "  --quick          fewer and smaller sizes, for a first look\n"
    "  --json           write JSON in place of the table\n"
    "  --plot FILE.svg  also draw the results\n\n"
    "  --frames         measure the readback of rendered frames instead, on every API that\n"
    "                   renders; takes --device, --rounds, --quick and --json\n"
    "  --resolution WxH of those frames, such as 1920x1080 or 4K (default: 3840x2160)\n"
    "  --convert FORMAT also convert them, to nv12, i420, p010, rgb8 or bgra8, and add CUDA\n\n"
    "  --conditions     compare with the driver on fewer cores, busy ones and so on instead;\n"
    "                   takes --device, --sizes, --rounds and --json\n\n"
    "These go with each other, and with --device, --rounds and --json. All but --pieces and\n"
    "--views take --sizes (default: 1 GiB):\n"
    "  --inline         stream-ordered copies, beside pinned ones\n"
    "  --pieces         scattered pieces and narrow rows, beside the driver's calls for them\n"
    "  --views          transposed and stepped views of 32 MiB, beside a flat copy\n"
    "  --pipeline       upload, kernel and download side by side, and one after another\n"
    "  --sharing        kernels that read host memory, making a share, and refreshing a mirror\n"
    "  --tracing FILE   copies with and without a trace, which is written to FILE\n";

static const struct {
    char letter;
    size_t host_copies; /* of the largest size */
    void (*hold)(comparisons *all);
} parts[] = {
    {'I', 2, comparisons_inline},  {'P', 1, comparisons_pieces},  {'L', 6, comparisons_pipeline},
    {'S', 4, comparisons_sharing}, {'T', 1, comparisons_tracing}, {'V', 1, comparisons_views},
};

/* The options of each kind of run, by their letters. */
#define SWEEP_LETTERS "dsmcriqjp"
#define FRAME_LETTERS "fxodrqj"
#define COMPARISON_LETTERS "IPLSTVdsrj"
#define CONDITION_LETTERS "Cdsrj"

typedef struct request {
    const char *device;
    const char *plot;
    bool json;
    bool quick;
    const char *trace;
    readback_plan readback;
    bool given[128]; /* by letter */
} request;

static void add_size(sweep_plan *plan, size_t size)
{
    size_t at = 0;
    while (at < plan->size_count && plan->sizes[at] < size)
        at++;
    if (at < plan->size_count && plan->sizes[at] == size)
        return;
    if (plan->size_count == MOST_SIZES)
        refuse("--sizes has more than %d sizes", MOST_SIZES);
    memmove(plan->sizes + at + 1, plan->sizes + at, (plan->size_count++ - at) * sizeof size);
    plan->sizes[at] = size;
}

static bool wants_comparisons(const request *asked)
{
    bool wanted = false;
    for (size_t i = 0; i < COUNT(parts); i++)
        wanted |= asked->given[(int)parts[i].letter];
    return wanted;
}

static void refuse_strays(const request *asked, const struct option *options)
{
    bool frames = asked->given['f'];
    if (!frames && asked->given['x'])
        refuse("--resolution needs --frames");
    if (!frames && asked->given['o'])
        refuse("--convert needs --frames");
    const char *letters = frames                     ? FRAME_LETTERS
                          : asked->given['C']        ? CONDITION_LETTERS
                          : wants_comparisons(asked) ? COMPARISON_LETTERS
                                                     : SWEEP_LETTERS;
    const char *kind = NULL;
    for (const struct option *option = options; option->name && !kind; option++)
        kind =
            asked->given[option->val] && !strchr(SWEEP_LETTERS, option->val) ? option->name : NULL;
    for (const struct option *option = options; option->name; option++) {
        if (asked->given[option->val] && !strchr(letters, option->val))
            refuse("--%s does not go with --%s", option->name, kind);
    }
}

static request read_options(int argc, char **argv, sweep_plan *plan)
{
    static const char *const case_names[SCENARIO_COUNT] = {"download", "untouched", "upload"};
    static const struct option options[] = {
        {"device", required_argument, NULL, 'd'},
        {"sizes", required_argument, NULL, 's'},
        {"methods", required_argument, NULL, 'm'},
        {"cases", required_argument, NULL, 'c'},
        {"rounds", required_argument, NULL, 'r'},
        {"idle", required_argument, NULL, 'i'},
        {"quick", no_argument, NULL, 'q'},
        {"json", no_argument, NULL, 'j'},
        {"plot", required_argument, NULL, 'p'},
        {"frames", no_argument, NULL, 'f'},
        {"resolution", required_argument, NULL, 'x'},
        {"convert", required_argument, NULL, 'o'},
        {"conditions", no_argument, NULL, 'C'},
        {"views", no_argument, NULL, 'V'},
        {"inline", no_argument, NULL, 'I'},
        {"pieces", no_argument, NULL, 'P'},
        {"pipeline", no_argument, NULL, 'L'},
        {"sharing", no_argument, NULL, 'S'},
        {"tracing", required_argument, NULL, 'T'},
        {0},
    };
    request asked = {0};
    memset(plan->methods, true, sizeof plan->methods);
    memset(plan->scenarios, true, sizeof plan->scenarios);
    for (int option = 0; (option = next_option(argc, argv, options, usage, 0)) != -1;) {
        asked.given[option] = true;
        switch (option) {
        case 'T':
            asked.trace = optarg;
            break;
        case 'x':
            readback_read_resolution(&asked.readback, optarg);
            break;
        case 'o':
            readback_read_conversion(&asked.readback, optarg);
            break;
        case 'd':
            asked.device = optarg;
            break;
        case 's':
            for (char *item = NULL, *list = optarg; (item = next_item(&list));)
                add_size(plan, size_argument("--sizes", item));
            break;
        case 'm':
            choices_argument("--methods", optarg, method_names, METHOD_COUNT, plan->methods);
            break;
        case 'c':
            choices_argument("--cases", optarg, case_names, SCENARIO_COUNT, plan->scenarios);
            break;
        case 'r':
            plan->rounds = count_argument("--rounds", optarg, 1, 1000);
            break;
        case 'i':
            plan->idle_seconds = (double)count_argument("--idle", optarg, 0, 60000) / 1e3;
            break;
        case 'q':
            asked.quick = true;
            break;
        case 'j':
            json_require();
            asked.json = true;
            break;
        case 'p':
            svg_check_path(optarg);
            asked.plot = optarg;
            break;
        default:
            break;
        }
    }
    refuse_strays(&asked, options);
    return asked;
}

static void fill_in_defaults(sweep_plan *plan, bool quick, const session *open)
{
    static const size_t sizes[] = {4,       4096,     65536,     MIB / 4,   MIB,
                                   4 * MIB, 32 * MIB, 128 * MIB, 1024 * MIB};
    size_t copies = 1U + plan->scenarios[SCENARIO_UNTOUCHED] +
                    (plan->methods[METHOD_PINNED] || plan->methods[METHOD_DIRECT]);
    size_t largest = session_largest_size(open, copies);
    bool small = quick || open->info.kind == FERRY_DEVICE_CPU;
    plan->rotation = MIN((small ? 256 : 1024) * MIB, largest);
    plan->rounds = plan->rounds ? plan->rounds : quick ? 3 : 5;
    bool given = plan->size_count > 0;
    for (size_t i = 0; i < COUNT(sizes) && !given && sizes[i] <= plan->rotation; i++) {
        if (!quick || i % 2 == 1)
            add_size(plan, sizes[i]);
    }
    session_fit_size(open, "--sizes", plan->sizes[plan->size_count - 1], copies);
}

static void compare(const request *asked, const sweep_plan *plan)
{
    static comparisons all;
    session open = session_open(asked->device);
    size_t largest = plan->size_count > 0 ? plan->sizes[plan->size_count - 1] : 0;
    for (size_t i = 0; i < COUNT(parts); i++) {
        if (asked->given[(int)parts[i].letter])
            largest = session_fit_size(&open, "--sizes", largest, parts[i].host_copies);
    }
    all.open = &open;
    all.rounds = plan->rounds ? plan->rounds : 5;
    all.sizes = plan->size_count > 0 ? plan->sizes : &largest;
    all.size_count = MAX(plan->size_count, 1);
    all.trace_path = asked->trace;
    for (size_t i = 0; i < COUNT(parts); i++) {
        if (asked->given[(int)parts[i].letter])
            parts[i].hold(&all);
    }
    session_close(&open);
    if (asked->json)
        comparisons_print_json(&all);
    else
        comparisons_print_table(&all);
}

static void compare_conditions(const request *asked, sweep_plan *plan)
{
    static comparisons all;
    session open = session_open(asked->device);
    size_t largest = session_fit_size(
        &open, "--sizes", plan->size_count > 0 ? plan->sizes[plan->size_count - 1] : 0, 1);
    const size_t sizes[] = {4096, MIB / 4, 4 * MIB, 32 * MIB, largest};
    for (size_t i = plan->size_count > 0 ? COUNT(sizes) : 0; i < COUNT(sizes); i++)
        add_size(plan, MIN(sizes[i], largest));
    all = (comparisons){&open, plan->rounds ? plan->rounds : 5, plan->sizes,
                        .size_count = plan->size_count};
    comparisons_conditions(&all, &open);
    session_close(&open);
    if (asked->json)
        comparisons_print_json(&all);
    else
        comparisons_print_conditions(&all);
}

int bench_command(int argc, char **argv)
{
    static sweep run;
    request asked = read_options(argc, argv, &run.plan);
    if (asked.given['C']) {
        compare_conditions(&asked, &run.plan);
        return 0;
    }
    if (wants_comparisons(&asked)) {
        compare(&asked, &run.plan);
        return 0;
    }
    if (asked.given['f']) {
        asked.readback.rounds = run.plan.rounds;
        asked.readback.quick = asked.quick;
        readback_run(asked.readback, asked.device, asked.json);
        return 0;
    }
    session open = session_open(asked.device);
    fill_in_defaults(&run.plan, asked.quick, &open);
    sweep_measure(&run, &open);
    session_close(&open);
    if (asked.json)
        sweep_print_json(&run);
    else
        sweep_print_table(&run);
    if (asked.plot)
        sweep_plot(&run, asked.plot);
    return 0;
}
