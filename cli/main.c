#include "commands.h"
#include "support/failure.h"

#include <stdio.h>
#include <string.h>

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"doctor", doctor_command, "examine this machine, and say what to do about it"},
    {"devices", devices_command, "list devices, and why an API has none"},
    {"bench", bench_command, "measure transfers beside the driver's own"},
    {"overlap", overlap_command, "tell whether copies run beside kernels"},
    {"stream", stream_command, "feed a file or a generator to the device through a small window"},
    {"run", run_command, "run a program with its large pageable copies taken over"},
};

static void print_usage(FILE *stream)
{
    fputs("Usage: gpuferry COMMAND [OPTION]...\n"
          "Moves data between host memory and a GPU, and shows what happened.\n\n",
          stream);
    for (size_t i = 0; i < COUNT(commands); i++)
        fprintf(stream, "  %-9s %s\n", commands[i].name, commands[i].summary);
    fputs(
        "\n`gpuferry COMMAND --help` lists its options; `gpuferry --version` gives the version.\n",
        stream);
}

static int dispatch(int argc, char **argv)
{
    if (argc == 0) {
        print_usage(stderr);
        return EXIT_USAGE;
    }
    if (strcmp(*argv, "--version") == 0) {
        printf("gpuferry %s\n", ferry_version());
        return 0;
    }
    if (strcmp(*argv, "--help") == 0 || strcmp(*argv, "-h") == 0 || strcmp(*argv, "help") == 0) {
        print_usage(stdout);
        return 0;
    }
    for (size_t i = 0; i < COUNT(commands); i++) {
        if (strcmp(*argv, commands[i].name) == 0)
            return commands[i].run(argc, argv);
    }
    refuse("\"%s\" is not a command; see `gpuferry --help`", *argv);
}

int main(int argc, char **argv)
{
    int status = dispatch(argc - 1, argv + 1);
    if (fflush(stdout) != 0 || ferror(stdout))
        die("cannot write to standard output");
    return status;
}
