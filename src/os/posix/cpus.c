/* The CPUs that the job was given. */
#include "os/os.h"

#include <dirent.h>
#include <dlfcn.h>
#include <link.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

_Static_assert(sizeof(gf_cpu_set) == sizeof(cpu_set_t), "one is copied to the other");

static cpu_set_t at_load;

/* LLVM's and Intel's OpenMP bind the main thread later than this. */
__attribute__((constructor)) static void remember_cpus(void)
{
    sched_getaffinity(getpid(), sizeof at_load, &at_load);
}

static bool openmp_binds(void)
{
    const char *bind = getenv("OMP_PROC_BIND");
    if (getenv("KMP_AFFINITY")) /* which overrides the standard's variables */
        return true;
    if (bind && *bind)
        return strncasecmp(bind + strspn(bind, " "), "false", 5) != 0;
    return getenv("OMP_PLACES") || getenv("GOMP_CPU_AFFINITY");
}

static void add_every_thread(cpu_set_t *cpus)
{
    DIR *threads = opendir("/proc/self/task");
    for (const struct dirent *entry = NULL; threads && (entry = readdir(threads));) {
        pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
        cpu_set_t own;
        if (thread > 0 && sched_getaffinity(thread, sizeof own, &own) == 0)
            CPU_OR(cpus, cpus, &own);
    }
    if (threads)
        closedir(threads);
}

/* Wheels bring copies of their own, under names such as libgomp-a34b3233.so.1. */
typedef struct gnu_runtimes {
    size_t count;
    char paths[4][512];
} gnu_runtimes;

static int note_gnu_runtime(struct dl_phdr_info *library, size_t size, void *argument)
{
    (void)size;
    gnu_runtimes *found = argument;
    if (strstr(library->dlpi_name, "libgomp"))
        snprintf(found->paths[found->count++], sizeof *found->paths, "%s", library->dlpi_name);
    return found->count == GF_COUNT(found->paths);
}

/* GNU's OpenMP binds the main thread as it loads, and keeps the job's CPUs as its places. LLVM's
 * can go by the same name, and asking it would start it. */
static void add_places(void *runtime, cpu_set_t *cpus)
{
    int (*count_places)(void) = (int (*)(void))gf_library_symbol(runtime, "omp_get_num_places");
    int (*count_cpus)(int) = (int (*)(int))gf_library_symbol(runtime, "omp_get_place_num_procs");
    void (*list_cpus)(int, int *) =
        (void (*)(int, int *))gf_library_symbol(runtime, "omp_get_place_proc_ids");
    if (!count_places || !count_cpus || !list_cpus ||
        gf_library_symbol(runtime, "__kmpc_fork_call"))
        return;
    for (int place = count_places(); place-- > 0;) {
        int ids[CPU_SETSIZE];
        int count = count_cpus(place);
        if (count > CPU_SETSIZE)
            continue;
        list_cpus(place, ids);
        for (int i = 0; i < count; i++)
            CPU_SET((size_t)ids[i], cpus);
    }
}

static void undo_openmp_binding(cpu_set_t *cpus)
{
    CPU_OR(cpus, cpus, &at_load);
    add_every_thread(cpus);
    gnu_runtimes found = {0};
    dl_iterate_phdr(note_gnu_runtime, &found);
    for (size_t i = 0; i < found.count; i++) {
        void *runtime = dlopen(found.paths[i], RTLD_LAZY | RTLD_NOLOAD);
        if (runtime) {
            add_places(runtime, cpus);
            dlclose(runtime);
        }
    }
    dlerror();
}

/* The main thread's mask, since the caller may be a thread that is bound to one core. */
void gf_job_cpus(gf_cpu_set *cpus)
{
    cpu_set_t allowed;
    CPU_ZERO(&allowed);
    if (sched_getaffinity(getpid(), sizeof allowed, &allowed) == 0 && openmp_binds())
        undo_openmp_binding(&allowed);
    memcpy(cpus, &allowed, sizeof *cpus);
}

unsigned gf_usable_cpus(void)
{
    gf_cpu_set cpus;
    gf_job_cpus(&cpus);
    unsigned count = gf_cpu_count(&cpus);
    if (count == 0) /* the machine has more than a mask holds */
        count = (unsigned)GF_MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
    unsigned quota = gf_cgroup_cpu_quota("");
    return quota ? GF_MIN(quota, count) : count;
}

/* The number after `key` in one of a process's files, or 0. */
static long find_number(pid_t process, const char *name, char separator, const char *key)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", (int)process, name);
    FILE *file = fopen(path, "re");
    char entry[256];
    size_t length = 0;
    long found = 0;
    for (int letter = 0; file && !found && (letter = getc(file)) != EOF;) {
        entry[length] = (char)(letter == separator ? '\0' : letter);
        length = letter == separator ? 0 : GF_MIN(length + 1, sizeof entry - 1);
        if (letter == separator && strncmp(entry, key, strlen(key)) == 0)
            found = strtol(entry + strlen(key), NULL, 10);
    }
    if (file)
        fclose(file);
    return found;
}

unsigned gf_launcher_cpus(void)
{
    /* A wrapper script between the two has the rank's variables, and may have its binding. */
    pid_t launcher = getppid();
    while (launcher > 1 && find_number(launcher, "environ", '\0', "LOCAL_WORLD_SIZE=") > 0)
        launcher = (pid_t)find_number(launcher, "status", '\n', "PPid:");
    cpu_set_t allowed;
    return launcher > 0 && sched_getaffinity(launcher, sizeof allowed, &allowed) == 0
               ? (unsigned)CPU_COUNT(&allowed)
               : 0;
}

void gf_thread_place(gf_thread thread, const gf_cpu_set *cpus)
{
    cpu_set_t chosen;
    memcpy(&chosen, cpus, sizeof chosen);
    pthread_setaffinity_np(thread, sizeof chosen, &chosen);
}
