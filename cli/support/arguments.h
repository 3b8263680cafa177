/* Reading a command's options. Anything wrong is refused, naming the option. Values may be in any
 * case, and have spaces around them. */
#ifndef CLI_ARGUMENTS_H
#define CLI_ARGUMENTS_H

#include <getopt.h>
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define A_COMMAND INT_MAX /* as operands: any number, of which the first ends the options */

/* getopt_long() for long options alone. It gives -1 at the end, and answers --help with `usage`, in
 * which a tab parts an option from its description. At most `operands` arguments may be left, from
 * argv[optind] on. */
int next_option(int argc, char **argv, const struct option *options, const char *usage,
                int operands);

/* ---- Options that several commands have, under the same names and letters ---- */

/* clang-format off */
#define DEVICE_OPTION {"device", required_argument, NULL, 'd'}
#define JSON_OPTION {"json", no_argument, NULL, 'j'}
#define ROUNDS_OPTION {"rounds", required_argument, NULL, 'r'}
#define PLOT_OPTION {"plot", required_argument, NULL, 'p'}
#define SIZE_OPTIONS {"size", required_argument, NULL, 's'}, {"sizes", required_argument, NULL, 's'}
#define DIRECTION_OPTIONS \
    {"directions", required_argument, NULL, 'c'}, {"cases", required_argument, NULL, 'c'}
/* clang-format on */

#define DEVICE_HELP(apis)                                                                       \
    "--device DEVICE\tUse this device. Give an API (" apis "), a number (0), both "             \
    "(opencl:1), or part of its name (amd). The default is GPUFERRY_DEVICE, or else the first " \
    "GPU.\n"
#define JSON_HELP "--json\tWrite JSON in place of text.\n"
#define ROUNDS_HELP \
    "--rounds N\tMeasure each figure N times, and take the median. The default is 5.\n"
#define PLOT_HELP "--plot FILE\tAlso draw the results in FILE, as SVG.\n"

typedef struct shared_options {
    const char *device;
    const char *plot;
    size_t rounds; /* 0 if it was not given */
    bool json;
} shared_options;

/* Takes --device, --json, --rounds and --plot from next_option(), and ignores the rest. */
void read_shared_option(int option, shared_options *shared);

/* Whether --device, whose value may be NULL, or GPUFERRY_DEVICE chooses a device. */
bool names_a_device(const char *device);

/* ---- Values ---- */

size_t size_argument(const char *option, const char *text);
size_t count_argument(const char *option, const char *text, size_t least, size_t most);

/* Bytes a second, from a size with or without "/s", or from bits as in 1Gb/s, 1Gbit/s or 1Gbps. */
double rate_argument(const char *option, const char *text);

/* From such as 200ms or 1.5s. A bare number is in ms. The first gives seconds. The second gives
 * nanoseconds, or FERRY_FOREVER for "forever". */
double time_argument(const char *option, const char *text, double most_seconds);
uint64_t timeout_argument(const char *option, const char *text);

/* The index of the word that `text` is, or is the start of. */
size_t word_argument(const char *option, const char *text, const char *const *words, size_t count);

/* Sets `chosen` for the words in a comma-separated list, or for "all", and clears it for the rest.
 */
void choices_argument(const char *option, char *list, const char *const *words, size_t count,
                      bool *chosen);

/* The next item of a comma-separated list, trimmed, or NULL at its end. Cuts `*list` up. */
char *next_item(char **list);

/* A copy without the spaces around it. One that does not fit becomes empty. */
typedef struct trimmed {
    char text[64];
} trimmed;
trimmed trim(const char *text);

#endif
