/* The process that holds the tally, and writes the report when the program ends. It is in a session
 * of its own and is not the program's child, so neither signals nor wait() reach it. */
#include "run/run.h"
#include "support/failure.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434 /* Linux 5.3 */
#endif

#define POLL_MS 50 /* without a pidfd */

typedef struct reporter {
    const run_options *options;
    tally *counts;
    int counts_file;
    int program_pidfd; /* or -1 */
    int program_stat;  /* in /proc */
    int launch;        /* a pipe that closes at exec() */
    int output;
    bool rewrites; /* the output, while the program runs */
} reporter;

static int launch_writer = -1;

/* Gives a copy that no standard stream can be mistaken for, or -1. */
static int set_aside(int file)
{
    return fcntl(file, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

static int move_aside(int file)
{
    int moved = set_aside(file);
    if (file >= 0)
        close(file);
    return moved;
}

static bool is_same_file(int one, int other)
{
    struct stat a;
    struct stat b;
    return fstat(one, &a) == 0 && fstat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static void choose_output(reporter *self)
{
    if (self->options->report < 0) {
        self->output = set_aside(STDERR_FILENO);
        return;
    }
    self->output = move_aside(self->options->report);
    struct stat about;
    self->rewrites = fstat(self->output, &about) == 0 && S_ISREG(about.st_mode);
    /* As with --report /dev/stdout: the report then follows the program's own output. */
    if (is_same_file(self->output, STDOUT_FILENO) || is_same_file(self->output, STDERR_FILENO)) {
        fcntl(self->output, F_SETFL, O_APPEND);
        self->rewrites = false;
    }
}

/* Or a pipe of the program's would stay open, or its locks held, after it has closed them. */
static void close_other_files(const reporter *self)
{
    DIR *folder = opendir("/proc/self/fd");
    for (const struct dirent *entry = NULL; folder && (entry = readdir(folder));) {
        int file = *entry->d_name == '.' ? -1 : (int)strtol(entry->d_name, NULL, 10);
        if (file >= 0 && file != dirfd(folder) && file != self->counts_file &&
            file != self->program_pidfd && file != self->program_stat && file != self->launch &&
            file != self->output)
            close(file);
    }
    if (folder)
        closedir(folder);
}

/* A zombie with no other thread has ended. Its parent may reap it only after our output closes. */
static bool has_ended(int stat_file)
{
    char text[1024] = "";
    char state = 0;
    char threads[16] = "";
    const char *fields = pread(stat_file, text, sizeof text - 1, 0) > 0 ? strrchr(text, ')') : NULL;
    return !fields ||
           sscanf(fields,
                  ") %c %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %15s",
                  &state, threads) != 2 ||
           ((state == 'Z' || state == 'X') && strtol(threads, NULL, 10) <= 1);
}

/* A program that exits asks for the report itself. This is for one that is killed. */
static void *watch_program(void *argument)
{
    const reporter *self = argument;
    struct pollfd end = {.fd = self->program_pidfd, .events = POLLIN};
    while (poll(&end, 1, end.fd < 0 ? POLL_MS : -1) <= 0 && !has_ended(self->program_stat))
        continue;
    sem_post(&self->counts->report_wanted);
    return NULL;
}

/* In place, since the caller may have the file open. One write covers all of the one before. */
static void write_report(const reporter *self, bool is_final)
{
    static long longest;
    if (self->options->report < 0) {
        print_report(self->counts, self->options);
    } else {
        if (self->rewrites)
            rewind(stdout);
        print_json_report(self->counts, self->options, is_final);
        while (self->rewrites && ftell(stdout) < longest)
            putchar('\n');
        longest = ftell(stdout);
    }
    fflush(stdout);
}

static uint64_t copies_in(const tally *counts)
{
    uint64_t copies = 0;
    for (outcome row = 0; row < OUTCOME_COUNT; row++)
        copies += counts->rows[row].copies;
    return copies;
}

/* Meanwhile a file is kept up to date, for whoever reads it the moment the program is killed. */
static void await_end(const reporter *self)
{
    for (uint64_t reported = 0;;) {
        struct timespec next;
        clock_gettime(CLOCK_REALTIME, &next);
        next.tv_sec++;
        if ((self->rewrites ? sem_timedwait(&self->counts->report_wanted, &next)
                            : sem_wait(&self->counts->report_wanted)) == 0)
            return;
        if (self->rewrites && reported != copies_in(self->counts)) {
            reported = copies_in(self->counts);
            write_report(self, false);
        }
    }
}

/* `ready` gets the path of the tally. */
static _Noreturn void be_reporter(reporter *self, int ready)
{
    static char text[1 << 16];
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    /* Or a search for the program by its arguments would find two. */
    for (char **argument = self->options->argv + 1; *argument; argument++)
        memset(*argument, 0, strlen(*argument));
    prctl(PR_SET_NAME, "gpuferry-report");

    char id[32] = "";
    pthread_t watcher;
    if (readlink("/proc/self", id, sizeof id - 1) < 0 || chdir("/") != 0 ||
        pthread_create(&watcher, NULL, watch_program, self) != 0)
        _exit(EXIT_FAILURE);
    dprintf(ready, "/proc/%s/fd/%d", id, self->counts_file);
    close(ready);
    close_other_files(self);
    dup2(self->output, STDOUT_FILENO);
    setvbuf(stdout, text, _IOFBF, sizeof text);
    sem_post(&self->counts->report_written); /* this once, to say that the program may start */

    char none = 0;
    bool has_started = read(self->launch, &none, 1) <= 0 && self->counts->program;
    if (has_started && self->rewrites && ftruncate(STDOUT_FILENO, 0) == 0)
        write_report(self, false);
    await_end(self);
    if (self->counts->program)
        write_report(self, true);
    close(STDOUT_FILENO);
    close(self->output);
    sem_post(&self->counts->report_written);
    pthread_join(watcher, NULL); /* or a program that has us as a child would get SIGCHLD */
    _exit(EXIT_SUCCESS);
}

/* The child sends no SIGCHLD, and plain wait() passes it over. It forks again to be no child at
 * all, unless the program would adopt the orphan, as a container's first process does. */
static void fork_reporter(reporter *self, int ready)
{
    int is_subreaper = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
    bool adopts_orphans = is_subreaper || getpid() == 1;
    pid_t child = (pid_t)syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);
    if (child < 0)
        die("cannot start the process that writes the report: %s", strerror(errno));
    if (child == 0) {
        setsid();
        if (adopts_orphans || fork() == 0)
            be_reporter(self, ready);
        _exit(EXIT_SUCCESS);
    }
    if (!adopts_orphans)
        waitpid(child, NULL, (int)__WCLONE);
}

static void share_tally(reporter *self)
{
    self->counts_file = move_aside(memfd_create("gpuferry-run", MFD_CLOEXEC));
    self->counts =
        self->counts_file < 0 || ftruncate(self->counts_file, sizeof(tally)) != 0
            ? MAP_FAILED
            : mmap(NULL, sizeof(tally), PROT_READ | PROT_WRITE, MAP_SHARED, self->counts_file, 0);
    if (self->counts == MAP_FAILED)
        die("cannot share memory with the program: %s", strerror(errno));
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    self->counts->token = (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
    self->counts->program = getpid();
    sem_init(&self->counts->report_wanted, true, 0);
    sem_init(&self->counts->report_written, true, 0);
}

static void await_reporter(tally *counts)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += 10;
    while (sem_timedwait(&counts->report_written, &deadline) != 0 && errno == EINTR)
        continue;
}

tally *start_reporter(const run_options *options)
{
    reporter self = {.options = options};
    choose_output(&self);
    share_tally(&self);
    self.program_pidfd = move_aside((int)syscall(SYS_pidfd_open, getpid(), 0));
    self.program_stat = move_aside(open("/proc/self/stat", O_RDONLY | O_CLOEXEC));
    if (self.program_stat < 0)
        die("cannot read /proc, which `gpuferry run` needs");
    int ready[2];
    int launch[2];
    if (pipe2(ready, O_CLOEXEC) != 0 || pipe2(launch, O_CLOEXEC) != 0 ||
        (self.launch = move_aside(launch[0])) < 0 || (launch_writer = move_aside(launch[1])) < 0)
        die("cannot make a pipe: %s", strerror(errno));
    fork_reporter(&self, ready[1]);
    close(ready[1]);
    char path[64] = "";
    if (read(ready[0], path, sizeof path - 1) <= 0)
        die("cannot start the process that writes the report");
    await_reporter(self.counts);

    char value[160];
    snprintf(value, sizeof value, "%c %zu %llu %s", options->mode, options->least_size,
             (unsigned long long)self.counts->token, path);
    setenv(RUN_VARIABLE, value, 1);
    return self.counts;
}

void cancel_report(tally *counts)
{
    counts->program = 0;
    close(launch_writer);
    sem_post(&counts->report_wanted);
    await_reporter(counts);
}
