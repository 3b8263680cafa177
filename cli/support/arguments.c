#include "support/arguments.h"

#include "support/failure.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

int next_option(int argc, char **argv, const struct option *options, const char *usage,
                int operands)
{
    opterr = 0;
    int option = getopt_long(argc, argv, operands == A_COMMAND ? "+:" : ":", options, NULL);
    const char *last = argv[optind - 1];
    if (option == '?' && (strcmp(last, "--help") == 0 || optopt == 'h')) {
        fputs(usage, stdout);
        exit(EXIT_SUCCESS);
    }
    if (option == '?')
        refuse("\"%s\" is not an option; see `gpuferry %s --help`",
               last == argv[0] ? argv[optind] : last, argv[0]);
    if (option == ':')
        refuse("%s needs a value", last);
    if (option != -1 && optarg == last && strncmp(last, "--", 2) == 0)
        refuse("%s needs a value before \"%s\"", argv[optind - 2], last);
    if (option == -1 && argc - optind > operands)
        refuse("unexpected argument \"%s\"; see `gpuferry %s --help`", argv[optind + operands],
               argv[0]);
    return option;
}

size_t size_argument(const char *option, const char *text)
{
    size_t size = 0;
    if (ferry_parse_size(text, &size) != FERRY_OK)
        refuse("%s: %s", option, ferry_last_error());
    if (size == 0)
        refuse("%s: \"%s\" is less than one byte", option, text);
    return size;
}

size_t count_argument(const char *option, const char *text, size_t least, size_t most)
{
    char *rest = NULL;
    long long value = strtoll(text, &rest, 10);
    if (rest == text || rest[strspn(rest, " ")] || value < (long long)least ||
        value > (long long)most)
        refuse("%s is \"%s\"; expected a whole number from %zu to %zu", option, text, least, most);
    return (size_t)value;
}

/* Removes `ending`, whatever its case, and any spaces after it. */
static bool cut_ending(char *text, const char *ending)
{
    size_t length = strlen(text);
    while (length > 0 && text[length - 1] == ' ')
        text[--length] = '\0';
    if (length < strlen(ending) || strcasecmp(text + length - strlen(ending), ending) != 0)
        return false;
    text[length - strlen(ending)] = '\0';
    return true;
}

double rate_argument(const char *option, const char *text)
{
    char size[64];
    bool fits = snprintf(size, sizeof size, "%s", text) < (int)sizeof size;
    bool has_ps = !cut_ending(size, "/s") && cut_ending(size, "ps");
    bool in_bits = cut_ending(size, "bits") || cut_ending(size, "bit");
    char *end = strchr(size, '\0');
    if (in_bits) {
        memcpy(end, "B", 2); /* which makes the prefix decimal */
    } else if (end > size && end[-1] == 'b') {
        in_bits = true;
        if (!has_ps && !isupper((unsigned char)size[strspn(size, "0123456789. ")]))
            refuse("%s: \"%s\" may be bits or bytes; write one like 1Gbit/s or 1GB/s", option,
                   text);
    }
    size_t count = 0;
    if (!fits || ferry_parse_size(size, &count) != FERRY_OK || count < (in_bits ? 8U : 1U))
        refuse("%s is \"%s\"; expected a byte a second or more, such as 32M, 5GB/s or 10Gbit/s",
               option, text);
    return (double)count / (in_bits ? 8 : 1);
}

uint64_t timeout_argument(const char *option, const char *text)
{
    static const struct {
        const char *name;
        double ms;
    } units[] = {{"", 1}, {"ms", 1}, {"s", 1e3}, {"min", 60e3}, {"h", 3600e3}};
    if (strcasecmp(text, "forever") == 0)
        return FERRY_FOREVER;
    char *unit = NULL;
    double number = strtod(text, &unit);
    unit += strspn(unit, " ");
    for (size_t i = 0; i < COUNT(units); i++) {
        double ms = number * units[i].ms;
        if (strcasecmp(unit, units[i].name) == 0 && ms >= 1 && ms <= 24 * 3600e3)
            return (uint64_t)(ms * 1e6);
    }
    refuse("%s is \"%s\"; expected a time from 1ms to 24h, such as 200ms or 5s, or forever", option,
           text);
}

size_t word_argument(const char *option, const char *text, const char *const *words, size_t count)
{
    char expected[256] = "";
    for (size_t i = 0, used = 0; i < count; i++, used = strlen(expected)) {
        if (strcasecmp(text, words[i]) == 0)
            return i;
        snprintf(expected + used, sizeof expected - used, "%s%s", i ? ", " : "", words[i]);
    }
    refuse("%s is \"%s\"; expected one of %s", option, text, expected);
}

void choices_argument(const char *option, char *list, const char *const *words, size_t count,
                      bool *chosen)
{
    memset(chosen, 0, count * sizeof *chosen);
    for (char *item = NULL; (item = next_item(&list));)
        chosen[word_argument(option, item, words, count)] = true;
}

char *next_item(char **list)
{
    char *item = *list;
    if (!item)
        return NULL;
    *list = strchr(item, ',');
    if (*list)
        *(*list)++ = '\0';
    item += strspn(item, " ");
    for (char *end = strchr(item, '\0'); end > item && end[-1] == ' ';)
        *--end = '\0';
    return item;
}
