#include "stream/stream.h"

#include "baselines/test_data.h"
#include "commands.h"
#include "support/arguments.h"
#include "support/failure.h"
#include "support/json.h"
#include "support/text.h"
#include "support/timing.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define MIB ((size_t)1 << 20)
#define TIMEOUT_NS UINT64_C(10000000000)
#define LOADED_PACE 0.8 /* of the unloaded rate */

/* clang-format off */
static const char usage[] =
    "Usage: gpuferry stream [OPTION]... [FILE]\n"
    "Feeds FILE to a device, as a capture card would, and checks what arrived. FILE may be - for "
    "standard input. Without it, a generator makes the data.\n\n"
    "A producer writes into a window, which is a small piece of memory divided into slots. "
    "gpuferry moves each full slot to the device, and hands it back.\n\n"
    DEVICE_HELP("cuda, hip, cl, vk")
    "--size SIZE\tGenerate this much, such as 32M. The default is 4G on a GPU.\n"
    "--rate RATE\tProduce this much a second, such as 5GB/s in bytes or 10Gbps in bits. The "
    "default is as fast as it goes.\n"
    "--window SIZE\tMake the window this large. The default is 128M.\n"
    "--slots N\tDivide the window into N slots, from 2 to 1024. The default is 4.\n"
    "--slot-size SIZE\tPut one record of this size, such as a frame, in each slot. --window is "
    "then only a limit.\n"
    "--lossy\tHave the generator overwrite slots that are still full, in place of waiting for "
    "them.\n"
    "--timeout TIME\tGive up after waiting this long for a slot, or for room on the device, such "
    "as 200ms, 5s or forever. The default is 10s.\n"
    "--first-timeout TIME\tWait this long for the first slot. The default is that of --timeout.\n"
    "--aperture\tPut the window in the aperture, which is device memory that the host can write. "
    "This needs Vulkan.\n"
    "--directgma LIBRARY\tPut the window in device memory that another card writes through AMD's "
    "DirectGMA. This needs OpenCL. LIBRARY's card_write() has the card make each write.\n"
    "--marker-only\tExpect that card to write only whole slots and DirectGMA's marker, which is a "
    "counter of them.\n"
    "--load\tStream again beside a memory-bound kernel, with --lossy and at 0.8 of the rate. A "
    "file goes only once, beside the kernel.\n"
    "--load-device DEVICE\tDo as --load does, with the kernel on a device of another API.\n"
    JSON_HELP;
/* clang-format on */

static const struct {
    const char *in_text, *in_json;
} window_names[] = {
    [FERRY_WINDOW_SHARED_MEMORY] = {"shared memory", "shared-memory"},
    [FERRY_WINDOW_APERTURE] = {"the aperture", "aperture"},
    [FERRY_WINDOW_DIRECTGMA] = {"DirectGMA's aperture", "directgma"},
};

typedef struct request {
    shared_options shared;
    const char *load_device;
    bool with_load;
} request;

/* What was not measured is 0. */
typedef struct outcome {
    ferry_device_info device;
    double producer_rate; /* bytes a second, like the next */
    double link_rate;
    stream_result plain;
    stream_result loaded;
    double loaded_pace;
    double launch_seconds; /* of the load alone */
    char load_device[32];
} outcome;

static bool is_marker_only(const stream_plan *plan)
{
    return plan->ring.flags & FERRY_RING_MARKER_ONLY;
}

static void open_input(const char *path, stream_plan *plan)
{
    if (plan->order.size > 0 || plan->ring.flags)
        refuse("%s is for the generator, and does not go with a file",
               plan->order.size > 0   ? "--size"
               : is_marker_only(plan) ? "--marker-only"
                                      : "--lossy");
    FILE *file = strcmp(path, "-") == 0 ? binary_input() : fopen(path, "rb");
    struct stat about;
    if (!file || fstat(fileno(file), &about) != 0)
        refuse("cannot open \"%s\": %s", path, strerror(errno));
    if (S_ISDIR(about.st_mode))
        refuse("\"%s\" is a folder", path);
    plan->order.input = fileno(file);
    plan->size_is_known = S_ISREG(about.st_mode) && about.st_size > 0;
    plan->order.size = plan->size_is_known ? (uint64_t)about.st_size : 0;
}

static void choose_window(stream_plan *plan, ferry_window_kind kind)
{
    if (plan->ring.window != FERRY_WINDOW_SHARED_MEMORY && plan->ring.window != kind)
        refuse("--aperture does not go with --directgma");
    plan->ring.window = kind;
}

static request read_options(int argc, char **argv, stream_plan *plan)
{
    static const struct option options[] = {
        DEVICE_OPTION,
        SIZE_OPTIONS,
        JSON_OPTION,
        {"window", required_argument, NULL, 'w'},
        {"slots", required_argument, NULL, 'n'},
        {"aperture", no_argument, NULL, 'a'},
        {"rate", required_argument, NULL, 'R'},
        {"lossy", no_argument, NULL, 'y'},
        {"timeout", required_argument, NULL, 't'},
        {"first-timeout", required_argument, NULL, 'f'},
        {"load", no_argument, NULL, 'l'},
        {"load-device", required_argument, NULL, 'L'},
        {"slot-size", required_argument, NULL, 'z'},
        {"directgma", required_argument, NULL, 'g'},
        {"marker-only", no_argument, NULL, 'm'},
        {0},
    };
    request asked = {0};
    for (int option = 0; (option = next_option(argc, argv, options, usage, 1)) != -1;) {
        switch (option) {
        case 'w':
            plan->ring.window_bytes = size_argument("--window", optarg);
            break;
        case 'n':
            plan->ring.slots = (uint32_t)count_argument("--slots", optarg, 2, FERRY_MAX_RING_SLOTS);
            break;
        case 'a':
            choose_window(plan, FERRY_WINDOW_APERTURE);
            break;
        case 'z':
            plan->ring.slot_bytes = size_argument("--slot-size", optarg);
            break;
        case 'g':
            choose_window(plan, FERRY_WINDOW_DIRECTGMA);
            card_load(optarg);
            plan->ring.on_credit = card_note_credit;
            break;
        case 'm':
            plan->ring.flags |= FERRY_RING_MARKER_ONLY;
            break;
        case 's':
            plan->order.size = size_argument("--size", optarg);
            break;
        case 'R':
            plan->order.rate = rate_argument("--rate", optarg);
            break;
        case 'y':
            plan->ring.flags |= FERRY_RING_LOSSY;
            break;
        case 't':
            plan->ring.timeout_ns = timeout_argument("--timeout", optarg);
            break;
        case 'f':
            plan->ring.first_timeout_ns = timeout_argument("--first-timeout", optarg);
            break;
        case 'l':
        case 'L':
            asked.with_load = true;
            asked.load_device = option == 'L' ? optarg : asked.load_device;
            break;
        default:
            read_shared_option(option, &asked.shared);
        }
    }
    if (is_marker_only(plan) && plan->ring.window != FERRY_WINDOW_DIRECTGMA)
        refuse("--marker-only needs --directgma");
    if (is_marker_only(plan) && !plan->ring.slot_bytes)
        refuse("--marker-only needs --slot-size");
    if (!plan->ring.first_timeout_ns)
        plan->ring.first_timeout_ns = plan->ring.timeout_ns;
    if (optind < argc)
        open_input(argv[optind], plan);
    return asked;
}

static double time_link(const stream_plan *plan)
{
    test_data *pinned =
        test_data_create_flat(plan->open, MIN(plan->order.size, 128 * MIB), HOST_PINNED, UPLOAD);
    double seconds[5];
    for (size_t i = 0; i < COUNT(seconds); i++) {
        double start = wall_clock();
        test_data_start_natively(pinned);
        plan->open->native->finish();
        seconds[i] = wall_clock() - start;
    }
    double rate = (double)test_data_bytes(pinned) / median(seconds, COUNT(seconds));
    test_data_check(pinned, "pinned");
    test_data_destroy(pinned);
    return rate;
}

static void stream_plain_and_loaded(stream_plan plan, const char *load_device, outcome *found)
{
    session other = load_device ? session_open(load_device) : *plan.open;
    if (load_device && other.native == plan.open->native)
        refuse("--load-device is for an API other than %s; for that one, use --load",
               other.info.api);
    kernel_load busy;
    load_open(&busy, &other, WORKLOAD_MEMORY);
    snprintf(found->load_device, sizeof found->load_device, "%s", other.info.id);
    /* Before any stream, whose buffers the driver would still be freeing. */
    found->launch_seconds = time_load_alone(&busy);
    if (plan.order.input < 0) {
        found->plain = stream_and_check(&plan);
        plan.ring.flags |= is_marker_only(&plan) ? 0 : FERRY_RING_LOSSY;
        plan.order.origin += plan.order.size; /* so that what the device still holds cannot pass */
        if (plan.order.rate == 0)
            plan.order.rate = LOADED_PACE * found->plain.stats.bytes_per_second;
    }
    plan.busy = &busy;
    found->loaded_pace = plan.order.rate;
    found->loaded = stream_and_check(&plan);
    load_close(&busy);
    if (load_device)
        session_close(&other);
}

static double limit_of(const outcome *found, const stream_plan *plan)
{
    return plan->ring.window == FERRY_WINDOW_APERTURE ? found->producer_rate
                                                      : MIN(found->producer_rate, found->link_rate);
}

static void print_result(const stream_result *result, const ferry_device_info *device)
{
    const ferry_ring_stats *stats = &result->stats;
    printf("  %s (%llu bytes) arrived at %s GB/s, and every byte was checked.\n",
           size_text(stats->good_bytes).text, (unsigned long long)stats->good_bytes,
           figure_text(stats->bytes_per_second / 1e9).text);
    printf("  Slots: %llu good, %llu lost, at most %u filled at once. The window was full %llu "
           "time%s.\n",
           (unsigned long long)stats->good_slots, (unsigned long long)stats->lost_slots,
           stats->peak_occupancy, (unsigned long long)stats->producer_stalls,
           stats->producer_stalls == 1 ? "" : "s");
    if (device->kind == FERRY_DEVICE_GPU && result->resident_growth > 0)
        printf("  Host memory grew by %s on the way.\n",
               size_text((uint64_t)result->resident_growth).text);
}

static double kernel_slowdown(const outcome *found)
{
    return found->loaded.launch_seconds / found->launch_seconds - 1;
}

static const stream_result *any_result(const outcome *found)
{
    return found->plain.slots ? &found->plain : &found->loaded;
}

static size_t window_bytes(const outcome *found, const stream_plan *plan)
{
    const stream_result *result = any_result(found);
    return plan->ring.slot_bytes ? result->slots * result->slot_bytes : plan->ring.window_bytes;
}

static void print_text(const outcome *found, const stream_plan *plan)
{
    print_device_heading(&found->device);
    printf("A window of %s in %s, in %u slots\n", size_text(window_bytes(found, plan)).text,
           window_names[plan->ring.window].in_text, any_result(found)->slots);
    if (found->plain.slot_bytes > 0)
        print_result(&found->plain, &found->device);
    if (found->producer_rate > 0)
        printf("  The producer alone does %s GB/s, and pinned uploads %s. The stream got %.2f of "
               "its limit.\n",
               figure_text(found->producer_rate / 1e9).text,
               figure_text(found->link_rate / 1e9).text,
               found->plain.stats.bytes_per_second / limit_of(found, plan));
    if (found->loaded.slot_bytes == 0)
        return;
    printf("Beside a memory-bound kernel on %s", found->load_device);
    if (found->loaded_pace > 0)
        printf(", paced at %s GB/s", figure_text(found->loaded_pace / 1e9).text);
    putchar('\n');
    print_result(&found->loaded, &found->device);
    printf("  The kernel's time changed by %+.1f%%.\n", 100 * kernel_slowdown(found));
}

static json *json_result(const stream_result *result)
{
    const ferry_ring_stats *stats = &result->stats;
    if (result->slot_bytes == 0)
        return json_make("n");
    return json_make(
        "{sI sI sI sI sI sI sf sI}", "good_bytes", (long long)stats->good_bytes, "good_slots",
        (long long)stats->good_slots, "lost_slots", (long long)stats->lost_slots, "peak_occupancy",
        (long long)stats->peak_occupancy, "producer_stalls", (long long)stats->producer_stalls,
        "destination_stalls", (long long)stats->destination_stalls, "gb_per_second",
        stats->bytes_per_second / 1e9, "resident_growth_bytes", result->resident_growth);
}

static json *json_rate(double rate)
{
    return rate > 0 ? json_make("f", rate / 1e9) : json_make("n");
}

static void print_json(const outcome *found, const stream_plan *plan)
{
    json *loaded = json_result(&found->loaded);
    if (found->loaded.slot_bytes > 0) {
        json_put(loaded, "load_device", json_make("s", found->load_device));
        json_put(loaded, "pace_gb_per_second", json_rate(found->loaded_pace));
        json_put(loaded, "kernel_slowdown", json_make("f", kernel_slowdown(found)));
    }
    json_print(json_make(
        "{ss so ss sI sI sI so so so so}", "version", ferry_version(), "device",
        json_device(&found->device), "window", window_names[plan->ring.window].in_json,
        "window_bytes", (long long)window_bytes(found, plan), "slots",
        (long long)any_result(found)->slots, "slot_bytes", (long long)any_result(found)->slot_bytes,
        "producer_gb_per_second", json_rate(found->producer_rate), "pinned_gb_per_second",
        json_rate(found->link_rate), "unloaded", json_result(&found->plain), "loaded", loaded));
}

/* In whole records, and not so many that tiny ones take hours. */
static uint64_t default_size(const ferry_device_info *device, size_t record)
{
    uint64_t size = MIN((device->kind == FERRY_DEVICE_GPU ? 4096 : 256) * MIB,
                        MAX(device->memory_bytes / 2, MIB));
    return record ? MIN(MAX(size / record, 1), 1 << 20) * record : size;
}

int stream_command(int argc, char **argv)
{
    stream_plan plan = {.ring = {.struct_size = sizeof plan.ring, .timeout_ns = TIMEOUT_NS},
                        .order = {.input = -1, .origin = (uint64_t)(wall_clock() * 1e6) * 8},
                        .size_is_known = true};
    request asked = read_options(argc, argv, &plan);
    if (!plan.ring.window_bytes && !plan.ring.slot_bytes)
        plan.ring.window_bytes = 128 * MIB;
    plan.has_process = plan.ring.window == FERRY_WINDOW_SHARED_MEMORY && producer_process_start();
    session open = session_open(asked.shared.device);
    plan.open = &open;
    bool generates = plan.order.input < 0;
    if (generates && plan.order.size == 0)
        plan.order.size = default_size(&open.info, plan.ring.slot_bytes);
    if (is_marker_only(&plan))
        plan.order.size = ((plan.order.size - 1) / plan.ring.slot_bytes + 1) * plan.ring.slot_bytes;
    if (open.info.memory_bytes > 0 && plan.order.size > open.info.memory_bytes)
        refuse("%s does not fit %s, which has %s", size_text(plan.order.size).text, open.info.id,
               size_text(open.info.memory_bytes).text);

    outcome found = {.device = open.info};
    if (generates && plan.order.rate == 0 && plan.ring.window != FERRY_WINDOW_DIRECTGMA) {
        found.producer_rate = time_producer_alone(&plan);
        found.link_rate = time_link(&plan);
    }
    if (asked.with_load)
        stream_plain_and_loaded(plan, asked.load_device, &found);
    else
        found.plain = stream_and_check(&plan);
    session_close(&open);
    if (plan.has_process)
        producer_process_stop();
    if (asked.shared.json)
        print_json(&found, &plan);
    else
        print_text(&found, &plan);
    return 0;
}
