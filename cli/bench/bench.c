#include "bench/comparison.h"
#include "bench/readback.h"
#include "bench/sweep.h"
#include "commands.h"
#include "support/arguments.h"
#include "support/failure.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define MIB ((size_t)1 << 20)

/* clang-format off */
static const char usage[] =
    "Usage: gpuferry bench [OPTION]...\n"
    "Measures gpuferry's copies beside the driver's own, and checks every byte. Pageable memory "
    "is ordinary memory, as from malloc(). Pinned memory is locked in place, so that the device "
    "can reach it directly.\n\n"
    DEVICE_HELP("cuda, hip, cl, vk, gl")
    "--size LIST\tCopy these sizes, such as 4K,32MiB,1.5GB. The default runs from 4 bytes to 1 "
    "GiB on a GPU. --sizes is the same option.\n"
    "--directions LIST\tCopy only these ways. The choices are download (device to host), "
    "upload, both (each in turn) and untouched (a download of 256K or more to newly allocated "
    "pages). --cases is the same option.\n"
    "--methods LIST\tMeasure only these methods. The driver's are pinned, driver (on pageable "
    "memory) and register (which pins anew for each copy). Ours are gpuferry (on pageable memory) "
    "and direct (on pinned memory).\n"
    "--idle TIME\tSleep this long before each copy, such as 100ms.\n"
    "--quick\tTake a first look, with fewer sizes and 3 rounds.\n"
    ROUNDS_HELP
    JSON_HELP
    PLOT_HELP
    "\n"
    "Each option below measures something else in place of plain copies. All of them take "
    "--device, --rounds and --json.\n\n"
    "--conditions\tCompare with the driver after a rest, on fewer cores, and with every core "
    "busy. This takes --size and --quick.\n"
    "--frames\tRead rendered frames back, on each API that renders: vk, gl, and dx9 to dx12. This "
    "takes --quick and the next two options.\n"
    "--resolution WxH\tRender frames of this size, such as 1920x1080 or 1080p. The default is "
    "3840x2160, or 1280x720 with --quick.\n"
    "--convert FORMAT\tAlso convert the frames to nv12, i420, p010, rgb8 or bgra8. This measures "
    "CUDA too.\n\n"
    "The rest can be combined. All but --pieces and --views take --size, whose default is then 1G "
    "on a GPU.\n\n"
    "--inline\tMeasure inline copies, which are part of a stream's own order, beside the driver's "
    "pinned copies.\n"
    "--pieces\tMeasure scattered pieces and narrow rows, beside the driver's calls for them.\n"
    "--views\tMeasure transposed and stepped arrays, beside a contiguous copy. They have 32 MiB "
    "on a GPU.\n"
    "--pipeline\tMeasure an upload, a kernel and a download that overlap, beside the same in "
    "turn.\n"
    "--sharing\tMeasure kernels that read host memory in place, and what it costs to share that "
    "memory with them.\n"
    "--tracing FILE\tMeasure copies with and without tracing, and write the trace to FILE.\n";
/* clang-format on */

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
#define CONDITION_LETTERS "Cdsrqj"

typedef struct request {
    shared_options shared;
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
        refuse("--size has more than %d sizes", MOST_SIZES);
    memmove(plan->sizes + at + 1, plan->sizes + at, (plan->size_count++ - at) * sizeof size);
    plan->sizes[at] = size;
}

static void read_sizes(sweep_plan *plan, char *list)
{
    const char *before = NULL;
    for (char *item = NULL; (item = next_item(&list)); before = item) {
        if (before && item[0] == '0' && isdigit((unsigned char)item[1]))
            refuse("--size: commas separate sizes, so write \"%s,%s\" without one", before, item);
        add_size(plan, size_argument("--size", item));
    }
}

static void read_directions(sweep_plan *plan, char *list)
{
    static const char *const names[SCENARIO_COUNT + 1] = {"download", "untouched", "upload",
                                                          "both"};
    bool chosen[COUNT(names)];
    choices_argument("--directions", list, names, COUNT(names), chosen);
    bool both = chosen[SCENARIO_COUNT];
    for (scenario which = 0; which < SCENARIO_COUNT; which++)
        plan->scenarios[which] = chosen[which] || (both && which != SCENARIO_UNTOUCHED);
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
    static const struct option options[] = {
        DEVICE_OPTION,
        SIZE_OPTIONS,
        DIRECTION_OPTIONS,
        ROUNDS_OPTION,
        JSON_OPTION,
        PLOT_OPTION,
        {"methods", required_argument, NULL, 'm'},
        {"idle", required_argument, NULL, 'i'},
        {"quick", no_argument, NULL, 'q'},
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
        case 's':
            read_sizes(plan, optarg);
            break;
        case 'm':
            choices_argument("--methods", optarg, method_names, METHOD_COUNT, plan->methods);
            break;
        case 'c':
            read_directions(plan, optarg);
            break;
        case 'i':
            plan->idle_seconds = time_argument("--idle", optarg, 60);
            break;
        case 'q':
            asked.quick = true;
            break;
        default:
            read_shared_option(option, &asked.shared);
        }
    }
    plan->rounds = asked.shared.rounds ? asked.shared.rounds : asked.quick ? 3 : 5;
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
    bool given = plan->size_count > 0;
    for (size_t i = 0; i < COUNT(sizes) && !given && sizes[i] <= plan->rotation; i++) {
        if (!quick || i % 2 == 1)
            add_size(plan, sizes[i]);
    }
    session_fit_size(open, "--size", plan->sizes[plan->size_count - 1], copies);
}

static void compare(const request *asked, const sweep_plan *plan)
{
    static comparisons all;
    session open = session_open(asked->shared.device);
    size_t largest = plan->size_count > 0 ? plan->sizes[plan->size_count - 1] : 0;
    for (size_t i = 0; i < COUNT(parts); i++) {
        if (asked->given[(int)parts[i].letter])
            largest = session_fit_size(&open, "--size", largest, parts[i].host_copies);
    }
    all.open = &open;
    all.rounds = plan->rounds;
    all.sizes = plan->size_count > 0 ? plan->sizes : &largest;
    all.size_count = MAX(plan->size_count, 1);
    all.trace_path = asked->trace;
    for (size_t i = 0; i < COUNT(parts); i++) {
        if (asked->given[(int)parts[i].letter])
            parts[i].hold(&all);
    }
    session_close(&open);
    if (asked->shared.json)
        comparisons_print_json(&all);
    else
        comparisons_print_table(&all);
}

static void compare_conditions(const request *asked, sweep_plan *plan)
{
    static comparisons all;
    session open = session_open(asked->shared.device);
    size_t largest = session_fit_size(
        &open, "--size", plan->size_count > 0 ? plan->sizes[plan->size_count - 1] : 0, 1);
    const size_t sizes[] = {4096, MIB / 4, 4 * MIB, 32 * MIB, largest};
    size_t count = plan->size_count > 0 ? 0 : asked->quick ? 3 : COUNT(sizes);
    for (size_t i = 0; i < count; i++)
        add_size(plan, MIN(sizes[i], largest));
    all = (comparisons){&open, plan->rounds, plan->sizes, .size_count = plan->size_count};
    comparisons_conditions(&all, &open);
    session_close(&open);
    if (asked->shared.json)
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
        readback_run(asked.readback, asked.shared.device, asked.shared.json);
        return 0;
    }
    session open = session_open(asked.shared.device);
    fill_in_defaults(&run.plan, asked.quick, &open);
    sweep_measure(&run, &open);
    session_close(&open);
    if (asked.shared.json)
        sweep_print_json(&run);
    else
        sweep_print_table(&run);
    if (asked.shared.plot)
        sweep_plot(&run, asked.shared.plot);
    return 0;
}
