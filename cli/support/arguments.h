/* Reading a command's options. Anything wrong is refused, naming the option. */
#ifndef CLI_ARGUMENTS_H
#define CLI_ARGUMENTS_H

#include <getopt.h>
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define A_COMMAND INT_MAX /* as operands: any number, of which the first ends the options */

/* getopt_long() for long options alone. It answers --help with `usage`, and gives -1 at the end.
 * At most `operands` arguments may be left, from argv[optind] on. */
int next_option(int argc, char **argv, const struct option *options, const char *usage,
                int operands);

size_t size_argument(const char *option, const char *text);
size_t count_argument(const char *option, const char *text, size_t least, size_t most);

/* Bytes a second, from a size with or without "/s", or from bits as in 1Gb/s, 1Gbit/s or 1Gbps. */
double rate_argument(const char *option, const char *text);

/* Nanoseconds or FERRY_FOREVER, from such as 200ms, 1.5s or forever. A bare number is in ms. */
uint64_t timeout_argument(const char *option, const char *text);

/* The index of `text` in `words`, whatever its case. */
size_t word_argument(const char *option, const char *text, const char *const *words, size_t count);

/* Sets `chosen` for the words in a comma-separated list, and clears it for the rest. */
void choices_argument(const char *option, char *list, const char *const *words, size_t count,
                      bool *chosen);

/* The next item of a comma-separated list, trimmed, or NULL at its end. Cuts `*list` up. */
char *next_item(char **list);

#endif
