#include "support/arguments.h"

#include "support/failure.h"
#include "support/json.h"
#include "support/spelling.h"
#include "support/svg.h"
#include "support/text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define SPACES " \t\r\n"
#define HELP_COLUMNS 80
#define HELP_INDENT 24

typedef struct word_list {
    char text[512];
    size_t count;
} word_list;

static void list_word(word_list *list, const char *prefix, const char *word)
{
    size_t used = strlen(list->text);
    snprintf(list->text + used, sizeof list->text - used, "%s%s%s", list->count++ ? ", " : "",
             prefix, word);
}

static void print_usage(const char *usage)
{
    for (int length = 0; *usage; usage += length + 1) {
        length = (int)strcspn(usage, "\n");
        int name = (int)strcspn(usage, "\t\n");
        int start = name < length ? name + 1 : 0;
        char text[1024];
        snprintf(text, sizeof text, "%.*s", length - start, usage + start);
        if (start)
            printf("  %-*.*s ", HELP_INDENT - 3, name, usage);
        print_paragraph(text, start ? HELP_INDENT : 0, HELP_COLUMNS);
    }
}

_Noreturn static void refuse_option(const char *command, const char *typed,
                                    const struct option *options)
{
    word_list meant = {0};
    guess best = guess_begin(typed);
    size_t length = strcspn(typed, "=");
    for (; options->name; options++) {
        guess_offer(&best, options->name);
        if (length <= 2 || typed[1] != '-' || strncmp(options->name, typed + 2, length - 2) != 0)
            continue;
        if (!options->name[length - 2] && typed[length])
            refuse("--%s takes no value", options->name);
        list_word(&meant, "--", options->name);
    }
    if (meant.count > 1)
        refuse("%.*s is ambiguous; choose one of %s", (int)length, typed, meant.text);
    guess_offer(&best, "help");
    if (best.word)
        refuse("\"%s\" is not an option; did you mean --%s?", typed, best.word);
    refuse("\"%s\" is not an option; see `gpuferry %s --help`", typed, command);
}

int next_option(int argc, char **argv, const struct option *options, const char *usage,
                int operands)
{
    /* Found first, since optind stays behind after a word such as "-json". */
    int at = optind;
    while (at < argc && (argv[at][0] != '-' || !argv[at][1]))
        at++;
    const char *typed = at < argc ? argv[at] : "";
    opterr = 0;
    int option = getopt_long(argc, argv, operands == A_COMMAND ? "+:" : ":", options, NULL);
    const char *last = argv[optind - 1];
    if (option == '?' && (strcmp(typed, "--help") == 0 || optopt == 'h')) {
        print_usage(usage);
        exit(EXIT_SUCCESS);
    }
    if (option == '?')
        refuse_option(argv[0], typed, options);
    if (option == ':')
        refuse("%s needs a value", last);
    if (option != -1 && optarg == last && strncmp(last, "--", 2) == 0)
        refuse("%s needs a value before \"%s\"", argv[optind - 2], last);
    if (option == -1 && argc - optind > operands)
        refuse("unexpected argument \"%s\"; see `gpuferry %s --help`", argv[optind + operands],
               argv[0]);
    return option;
}

void read_shared_option(int option, shared_options *shared)
{
    if (option == 'd') {
        shared->device = optarg;
    } else if (option == 'r') {
        shared->rounds = count_argument("--rounds", optarg, 1, 1000);
    } else if (option == 'j') {
        json_require();
        shared->json = true;
    } else if (option == 'p') {
        svg_check_path(optarg);
        shared->plot = optarg;
    }
}

bool names_a_device(const char *device)
{
    const char *variable = getenv("GPUFERRY_DEVICE");
    return device || (variable && variable[strspn(variable, SPACES)] &&
                      strcasecmp(trim(variable).text, "auto") != 0);
}

static char *trim_in_place(char *text)
{
    text += strspn(text, SPACES);
    for (char *end = strchr(text, '\0'); end > text && strchr(SPACES, end[-1]);)
        *--end = '\0';
    return text;
}

trimmed trim(const char *text)
{
    trimmed copy;
    if (snprintf(copy.text, sizeof copy.text, "%s", text + strspn(text, SPACES)) >=
        (int)sizeof copy.text)
        copy.text[0] = '\0';
    trim_in_place(copy.text);
    return copy;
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
    if (rest == text || rest[strspn(rest, SPACES)] || value < (long long)least ||
        value > (long long)most)
        refuse("%s is \"%s\"; expected a whole number from %zu to %zu", option, text, least, most);
    return (size_t)value;
}

/* Removes `ending`, whatever its case, and the spaces before it. */
static bool cut_ending(char *text, const char *ending)
{
    size_t length = strlen(text);
    if (length < strlen(ending) || strcasecmp(text + length - strlen(ending), ending) != 0)
        return false;
    text[length - strlen(ending)] = '\0';
    trim_in_place(text);
    return true;
}

double rate_argument(const char *option, const char *text)
{
    trimmed copy = trim(text);
    char *size = copy.text;
    bool all_capitals = strstr(size, "BPS");
    bool has_ps = !cut_ending(size, "/s") && !cut_ending(size, "/sec") && cut_ending(size, "ps");
    bool in_bits = cut_ending(size, "bits") || cut_ending(size, "bit");
    char *end = strchr(size, '\0');
    bool all_small = false;
    if (in_bits) {
        memcpy(end, "B", 2); /* which makes the prefix decimal */
    } else if (end > size && end[-1] == 'b') {
        in_bits = true;
        all_small = !has_ps && !isupper((unsigned char)size[strspn(size, "0123456789. ")]);
    }
    if (all_capitals || all_small)
        refuse("%s: \"%s\" may be bits or bytes; write one like 1Gbit/s or 1GB/s", option, text);
    size_t count = 0;
    if (ferry_parse_size(size, &count) != FERRY_OK || count < (in_bits ? 8U : 1U))
        refuse("%s is \"%s\"; expected a byte a second or more, such as 32M, 5GB/s or 10Gbit/s",
               option, text);
    return (double)count / (in_bits ? 8 : 1);
}

/* Negative if `text` is no time. */
static double parse_seconds(const char *option, const char *text)
{
    static const struct {
        const char *names[5];
        double seconds;
    } units[] = {
        {{"us", "usec", "\xC2\xB5s", "microsecond", "microseconds"}, 1e-6},
        {{"", "ms", "msec", "millisecond", "milliseconds"}, 1e-3},
        {{"s", "sec", "secs", "second", "seconds"}, 1},
        {{"min", "mins", "minute", "minutes"}, 60},
        {{"h", "hr", "hour", "hours"}, 3600},
    };
    char *rest = NULL;
    double number = strtod(text, &rest);
    if (rest == text || !(number >= 0))
        return -1;
    trimmed unit = trim(rest);
    if (!*unit.text && rest[strspn(rest, SPACES)])
        return -1;
    if (strcasecmp(unit.text, "m") == 0)
        refuse("%s: \"%s\" is ambiguous; write %gms or %gmin", option, text, number, number);
    for (size_t i = 0; i < COUNT(units); i++) {
        for (size_t j = 0; j < COUNT(units->names) && units[i].names[j]; j++) {
            if (strcasecmp(unit.text, units[i].names[j]) == 0)
                return number * units[i].seconds;
        }
    }
    return -1;
}

double time_argument(const char *option, const char *text, double most_seconds)
{
    double seconds = parse_seconds(option, text);
    if (seconds < 0 || seconds > most_seconds)
        refuse("%s is \"%s\"; expected a time up to %gs, such as 200ms or 5s", option, text,
               most_seconds);
    return seconds;
}

uint64_t timeout_argument(const char *option, const char *text)
{
    if (strcasecmp(trim(text).text, "forever") == 0)
        return FERRY_FOREVER;
    double nanoseconds = parse_seconds(option, text) * 1e9 + 0.5;
    if (nanoseconds < 1e6 || nanoseconds > 24 * 3600e9 + 1)
        refuse("%s is \"%s\"; expected a time from 1ms to 24h, such as 200ms or 5s, or forever",
               option, text);
    return (uint64_t)nanoseconds;
}

/* What profilers call the two directions. */
static const char *plain_word(const char *word)
{
    if (strcasecmp(word, "d2h") == 0 || strcasecmp(word, "dtoh") == 0)
        return "download";
    return strcasecmp(word, "h2d") == 0 || strcasecmp(word, "htod") == 0 ? "upload" : word;
}

size_t word_argument(const char *option, const char *text, const char *const *words, size_t count)
{
    trimmed copy = trim(text);
    const char *typed = plain_word(copy.text);
    word_list all = {0};
    word_list meant = {0};
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        if (strcasecmp(typed, words[i]) == 0)
            return i;
        list_word(&all, "", words[i]);
        if (*typed && strncasecmp(typed, words[i], strlen(typed)) == 0)
            list_word(&meant, "", words[found = i]);
    }
    if (meant.count > 1)
        refuse("%s: \"%s\" is ambiguous; choose one of %s", option, text, meant.text);
    if (meant.count == 0)
        refuse("%s is \"%s\"; expected one of %s", option, text, all.text);
    return found;
}

void choices_argument(const char *option, char *list, const char *const *words, size_t count,
                      bool *chosen)
{
    bool all = strcasecmp(trim(list).text, "all") == 0;
    memset(chosen, all, count * sizeof *chosen);
    for (char *item = NULL; !all && (item = next_item(&list));)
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
    return trim_in_place(item);
}
