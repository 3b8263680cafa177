/* Run with OMP_PROC_BIND=true, so that OpenMP binds the main thread before main(). Every thread of
 * gpuferry's must still have the job's CPUs, and no others. */
#include <gpuferry/gpuferry.h>

#include <dirent.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int omp_get_num_procs(void);

static int cpus_of(pid_t thread)
{
    cpu_set_t cpus;
    return sched_getaffinity(thread, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : -1;
}

static int is_ours(const char *thread)
{
    char text[300];
    snprintf(text, sizeof text, "/proc/self/task/%s/comm", thread);
    FILE *file = fopen(text, "re");
    int ours = file && fgets(text, sizeof text, file) && strncmp(text, "ferry-", 6) == 0;
    if (file)
        fclose(file);
    return ours;
}

int main(void)
{
    int job = omp_get_num_procs();
    ferry_context *context = NULL;
    ferry_host_info host = {.struct_size = sizeof host};
    if (ferry_open(NULL, &context) != FERRY_OK || ferry_host_describe(&host) != FERRY_OK) {
        puts(ferry_last_error());
        return EXIT_FAILURE;
    }
    int usable = host.cpu_quota > 0 && (int)host.cpu_quota < job ? (int)host.cpu_quota : job;
    int ours = 0;
    int free_to_run = 0;
    DIR *threads = opendir("/proc/self/task");
    for (const struct dirent *entry = NULL; threads && (entry = readdir(threads));) {
        ours += is_ours(entry->d_name);
        free_to_run +=
            is_ours(entry->d_name) && cpus_of((pid_t)strtol(entry->d_name, NULL, 10)) == job;
    }
    if (threads)
        closedir(threads);
    printf("The job has %d CPUs, its main thread %d, and gpuferry %u. %d of %d threads have the "
           "job's.\n",
           job, cpus_of(0), host.usable_cpus, free_to_run, ours);
    int right =
        cpus_of(0) == 1 && (int)host.usable_cpus == usable && ours > 0 && free_to_run == ours;
    return ferry_close(context) == FERRY_OK && right ? EXIT_SUCCESS : EXIT_FAILURE;
}
