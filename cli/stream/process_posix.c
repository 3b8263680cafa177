/* The producer's process, which takes orders and gives reports through a socket. */
#include "stream/stream.h"
#include "support/failure.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static int line;
static pid_t child;

static _Noreturn void serve(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (feed_order order; recv(line, &order, sizeof order, MSG_WAITALL) == sizeof order;) {
        feed_report report = {0};
        ferry_producer *producer = NULL;
        if (ferry_producer_open(order.ring_path, &producer) == FERRY_OK)
            report = feed(&order, producer_sink(producer));
        else
            snprintf(report.failure, sizeof report.failure, "%s", ferry_last_error());
        if (*report.failure)
            fprintf(stderr, "gpuferry: the producer: %s\n", report.failure);
        send(line, &report, sizeof report, MSG_NOSIGNAL);
    }
    _exit(0);
}

bool producer_process_start(void)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0 || (child = fork()) < 0)
        die("cannot start the producer: %s", strerror(errno));
    line = ends[child == 0];
    close(ends[child != 0]);
    if (child == 0)
        serve();
    return true;
}

void producer_process_order(const feed_order *order)
{
    send(line, order, sizeof *order, MSG_NOSIGNAL);
}

feed_report producer_process_report(void)
{
    feed_report report;
    bool whole = recv(line, &report, sizeof report, MSG_WAITALL) == sizeof report;
    return whole ? report : (feed_report){.failure = "the producer's process has died"};
}

void producer_process_stop(void)
{
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
}

bool await_input(int input, double seconds)
{
    return poll(&(struct pollfd){.fd = input, .events = POLLIN}, 1, (int)(seconds * 1e3)) > 0;
}

size_t resident_bytes(void)
{
    char text[128] = "";
    FILE *file = fopen("/proc/self/statm", "re");
    const char *second = file && fgets(text, sizeof text, file) ? strchr(text, ' ') : NULL;
    if (file)
        fclose(file);
    return second ? strtoul(second, NULL, 10) * (size_t)sysconf(_SC_PAGESIZE) : 0;
}
