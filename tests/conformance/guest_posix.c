/* How gpuferry behaves in somebody else's process. */
#include "support/fixture.h"

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct census {
    size_t threads;
    size_t awake;
    unsigned long long switches;
    unsigned long long blocked_by_all; /* signals */
} census;

static const char *field(const char *status, const char *name)
{
    const char *found = strstr(status, name);
    return found ? found + strlen(name) : "";
}

static census count_our_threads(void)
{
    census total = {.blocked_by_all = ~0ULL};
    DIR *tasks = opendir("/proc/self/task");
    assert_non_null(tasks);
    for (struct dirent *task = NULL; (task = readdir(tasks));) {
        char path[300];
        char status[8192] = "";
        snprintf(path, sizeof path, "/proc/self/task/%s/status", task->d_name);
        FILE *file = task->d_name[0] == '.' ? NULL : fopen(path, "re");
        if (!file)
            continue;
        status[fread(status, 1, sizeof status - 1, file)] = '\0';
        fclose(file);
        if (!strstr(status, "Name:\tferry-"))
            continue;
        total.threads++;
        total.awake += *field(status, "State:\t") != 'S';
        total.switches += strtoull(field(status, "\nvoluntary_ctxt_switches:"), NULL, 10);
        total.blocked_by_all &= strtoull(field(status, "SigBlk:"), NULL, 16);
    }
    closedir(tasks);
    return total;
}

TEST(an_idle_context_never_wakes)
{
    assert_lands(upload(new_buffer(4 * MIB), 0, new_host(4 * MIB), 4 * MIB, NULL));
    for (census before = {0}, after = count_our_threads();
         after.awake > 0 || after.switches != before.switches; after = count_our_threads()) {
        before = after;
        sleep_ms(250);
    }
    assert_true(count_our_threads().threads >= current_stats().threads);
}

TEST(our_threads_take_no_signals_and_end_at_close)
{
    const int signals[] = {SIGINT, SIGTERM, SIGALRM, SIGCHLD, SIGUSR1, SIGPIPE};
    census threads = count_our_threads();
    assert_true(threads.threads > 0);
    for (size_t i = 0; i < COUNT(signals); i++)
        assert_true(threads.blocked_by_all >> (signals[i] - 1) & 1);
    close_context();
    await(count_our_threads().threads == 0);
}

TEST(a_forked_child_gets_errors_and_the_parent_goes_on)
{
    const unsigned char *source = new_random_host(4 * MIB, 1);
    ferry_buffer *buffer = new_buffer(4 * MIB);
    ferry_ticket ticket = upload(buffer, 0, source, 4 * MIB, NULL);
    pid_t child = fork();
    if (child == 0) {
        ferry_context *opened = NULL;
        bool refused = ferry_wait(ticket, FERRY_FOREVER) == FERRY_ERROR_FORKED &&
                       ferry_upload(buffer, 0, source, 1, NULL, NULL) == FERRY_ERROR_FORKED &&
                       ferry_open(NULL, &opened) == FERRY_ERROR_FORKED &&
                       ferry_close(context) == FERRY_ERROR_FORKED;
        ferry_buffer_release(buffer);
        execlp(refused ? "true" : "false", "verdict", (char *)NULL);
        abort();
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_lands(ticket);
    assert_same(contents_of(buffer), source, 4 * MIB);
}

static size_t mapping_count(void)
{
    size_t lines = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    for (int c = 0; (c = fgetc(maps)) != EOF;)
        lines += c == '\n';
    fclose(maps);
    return lines;
}

TEST(a_download_into_untouched_pages_leaves_their_mapping_whole)
{
    size_t size = 16 * MIB;
    ferry_buffer *buffer = new_buffer_holding(new_random_host(size, 1), size);
    unsigned char *hosts[] = {new_pageable(3 * size), new_pageable(3 * size)};
    assert_lands(download(hosts[0] + size, buffer, 0, size, NULL));
    size_t before = mapping_count();
    assert_lands(download(hosts[1] + size, buffer, 0, size, NULL));
    assert_true(mapping_count() < before + 2); /* advice on its middle would cut it in three */
}
