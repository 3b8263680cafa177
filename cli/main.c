#include "commands.h"
#include "support/failure.h"
#include "support/spelling.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"doctor", doctor_command, "Examine this machine, and say what would make copies faster."},
    {"devices", devices_command, "List the devices, and say why an API has none."},
    {"bench", bench_command, "Measure gpuferry's copies beside the driver's own."},
    {"overlap", overlap_command, "Measure whether copies run at the same time as kernels."},
    {"stream", stream_command, "Feed data to a device through a small window, as a card would."},
    {"run", run_command, "Run an unchanged program, and take over its large copies."},
};

static void print_usage(FILE *stream)
{
    fputs("Usage: gpuferry COMMAND [OPTION]...\n"
          "Moves data between host memory and a GPU, and shows what happened.\n\n",
          stream);
    for (size_t i = 0; i < COUNT(commands); i++)
        fprintf(stream, "  %-9s %s\n", commands[i].name, commands[i].summary);
    fputs("\n`gpuferry COMMAND --help` lists a command's options, and `man gpuferry` has\n"
          "examples. `gpuferry --version` prints the version.\n",
          stream);
}

static bool is_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0;
}

static bool is_version(const char *word)
{
    return strcmp(word, "--version") == 0 || strcmp(word, "-V") == 0 ||
           strcmp(word, "version") == 0;
}

_Noreturn static void refuse_command(int argc, char **argv)
{
    guess best = guess_begin(*argv);
    for (size_t i = 0; i < COUNT(commands); i++) {
        for (int later = 1; **argv == '-' && later < argc; later++) {
            if (strcmp(argv[later], commands[i].name) == 0)
                refuse("options go after the command, as in `gpuferry %s %s`", argv[later], *argv);
        }
        guess_offer(&best, commands[i].name);
    }
    guess_offer(&best, "help");
    guess_offer(&best, "version");
    if (best.word)
        refuse("\"%s\" is not a command; did you mean `gpuferry %s`?", *argv, best.word);
    refuse("\"%s\" is not a command; see `gpuferry --help`", *argv);
}

static int dispatch(int argc, char **argv)
{
    if (argc == 0) {
        print_usage(stderr);
        return EXIT_USAGE;
    }
    if (is_version(*argv)) {
        printf("gpuferry %s\n", ferry_version());
        return 0;
    }
    if (is_help(*argv) && (argc == 1 || is_help(argv[1]))) {
        print_usage(stdout);
        return 0;
    }
    char *help[] = {argv[1], (char[]){"--help"}, NULL};
    if (is_help(*argv)) {
        argc = 2;
        argv = help;
    }
    for (size_t i = 0; i < COUNT(commands); i++) {
        if (strcmp(*argv, commands[i].name) != 0)
            continue;
        if (commands[i].run != run_command) /* whose program gets the streams as they are */
            reserve_standard_streams();
        return commands[i].run(argc, argv);
    }
    refuse_command(argc, argv);
}

int main(int argc, char **argv)
{
    int status = dispatch(argc - 1, argv + 1);
    if (fflush(stdout) != 0 || ferror(stdout))
        die("cannot write to standard output");
    return status;
}
