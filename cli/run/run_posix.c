#include "commands.h"
#include "run/run.h"
#include "support/arguments.h"
#include "support/failure.h"
#include "support/json.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

static const char usage[] =
    "Usage: gpuferry run [OPTION]... [--] PROGRAM [ARGUMENT]...\n"
    "Runs an unchanged program. gpuferry takes over its large CUDA, HIP and OpenCL copies of "
    "pageable memory where that is faster, and reports on them at the end.\n\n"
    "--report-only\tChange nothing, and only count the copies.\n"
    "--always\tTake copies over even where the driver is as fast.\n"
    "--min-size SIZE\tLeave smaller copies to the driver. The default is 4M.\n"
    "--report FILE\tWrite the report to FILE as JSON, and not to standard error.\n";

/* Sets a variable that holds a list with colons to two such lists, which may be NULL. */
static void set_list(const char *name, const char *first, const char *second)
{
    first = first ? first : "";
    second = second ? second : "";
    char *list = NULL;
    if (asprintf(&list, "%s%s%s", first, *first && *second ? ":" : "", second) < 0 ||
        setenv(name, list, 1) != 0)
        die("out of host memory");
    free(list);
}

/* LD_PRELOAD cannot hold a space or a colon, so such a path is replaced by a link. That stays, for
 * processes that outlive the program. */
static void replace_by_link(char path[PATH_MAX])
{
    uint64_t hash = 0;
    for (const char *letter = path; *letter; letter++)
        hash = hash * 1000003 + (unsigned char)*letter;
    char folder[64];
    char link[128];
    snprintf(folder, sizeof folder, "/tmp/gpuferry-%u", (unsigned)geteuid());
    snprintf(link, sizeof link, "%s/preload-%016llx.so", folder, (unsigned long long)hash);
    struct stat about;
    if ((mkdir(folder, 0755) != 0 && errno != EEXIST) || lstat(folder, &about) != 0)
        die("cannot make \"%s\": %s", folder, strerror(errno));
    if (!S_ISDIR(about.st_mode) || about.st_uid != geteuid() || (about.st_mode & 022))
        die("\"%s\" is not a folder that only you can change; remove it", folder);
    char target[PATH_MAX];
    if ((symlink(path, link) != 0 && errno != EEXIST) || !realpath(link, target))
        die("cannot make the link \"%s\": %s", link, strerror(errno));
    if (strcmp(target, path) != 0)
        die("\"%s\" does not lead to \"%s\"; remove it", link, path);
    snprintf(path, PATH_MAX, "%s", link);
}

/* The hooks lie beside the library. They come after the user's own, which may need to be first. */
static void preload_hooks(void)
{
    Dl_info library;
    char wanted[PATH_MAX];
    char path[PATH_MAX];
    if (!dladdr(ferry_version(), &library) || !realpath(library.dli_fname, wanted))
        die("cannot find where the gpuferry library is");
    char *name = strrchr(wanted, '/') + 1;
    snprintf(name, sizeof wanted - (size_t)(name - wanted), "libgpuferry-preload.so");
    if (!realpath(wanted, path) || access(path, R_OK) != 0)
        die("cannot open \"%s\": %s", wanted, strerror(errno));
    if (strpbrk(path, " :"))
        replace_by_link(path);
    set_list("LD_PRELOAD", getenv("LD_PRELOAD"), path);
    /* AddressSanitizer refuses to start behind another library, in case that replaces malloc(). */
    set_list("ASAN_OPTIONS", "verify_asan_link_order=0", getenv("ASAN_OPTIONS"));
}

static void choose_mode(run_options *options, run_mode mode)
{
    if (options->mode != MODE_WHERE_FASTER && options->mode != mode)
        refuse("--report-only and --always cannot be used together");
    options->mode = mode;
}

static bool is_program(const char *path)
{
    struct stat about;
    char start[4] = "";
    int file =
        stat(path, &about) == 0 && S_ISREG(about.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0)
        return false;
    bool is_read = read(file, start, sizeof start) > 0;
    close(file);
    /* On some file systems every file is executable, an earlier report too. */
    return is_read && (memcmp(start, "#!", 2) == 0 || ((about.st_mode & 0111) && *start != '{'));
}

/* What the file holds stays until the program has started. */
static int open_report(const char *path, bool *is_new)
{
    json_require();
    if (strcmp(path, "-") == 0)
        refuse("--report needs a file, since standard output is the program's");
    if (is_program(path))
        refuse("--report would write over the program \"%s\"; name a file for the report first",
               path);
    int flags = O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY;
    int file = open(path, flags | O_EXCL, 0666);
    *is_new = file >= 0;
    if (file < 0 && (file = open(path, flags, 0666)) < 0)
        refuse("--report: cannot write \"%s\": %s", path, strerror(errno));
    return file;
}

int run_command(int argc, char **argv)
{
    static const struct option known[] = {{"report-only", no_argument, NULL, MODE_REPORT_ONLY},
                                          {"always", no_argument, NULL, MODE_ALWAYS},
                                          {"min-size", required_argument, NULL, 's'},
                                          {"report", required_argument, NULL, 'j'},
                                          {0}};
    run_options options = {MODE_WHERE_FASTER, (size_t)4 << 20, -1, argv};
    const char *report = NULL;
    for (int option = 0; (option = next_option(argc, argv, known, usage, A_COMMAND)) != -1;) {
        if (option == 's')
            options.least_size = size_argument("--min-size", optarg);
        else if (option == 'j')
            report = optarg;
        else
            choose_mode(&options, (run_mode)option);
    }
    if (optind == argc)
        refuse("no program was named; see `gpuferry run --help`");
    preload_hooks();
    bool report_is_new = false;
    if (report)
        options.report = open_report(report, &report_is_new);
    tally *counts = start_reporter(&options);
    execvp(argv[optind], argv + optind);
    int error = errno;
    cancel_report(counts);
    if (report_is_new)
        unlink(report);
    fprintf(stderr, "gpuferry: cannot run \"%s\": %s\n", argv[optind], strerror(error));
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}
