/* What we read from the kernel, and the advice that we give it. */
#include "copy/pool.h"
#include "support/pages.h"
#include "support/test.h"

#include <ftw.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void put_file(const char *root, const char *name, const char *text)
{
    char path[512];
    snprintf(path, sizeof path, "%s%s", root, name);
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *walk)
{
    (void)about, (void)kind, (void)walk;
    return remove(path);
}

TEST(the_tightest_cpu_quota_up_the_hierarchy_counts)
{
    char root[] = "/tmp/gpuferry-XXXXXX";
    assert_non_null(mkdtemp(root));
    assert_int_equal(gf_cgroup_cpu_quota(root), 0);
    put_file(root, "/proc/self/cgroup", "0::/pods/job\n");
    put_file(root, "/sys/fs/cgroup/pods/job/cpu.max", "max 100000\n");
    assert_int_equal(gf_cgroup_cpu_quota(root), 0);
    put_file(root, "/sys/fs/cgroup/pods/cpu.max", "450000 100000\n");
    assert_int_equal(gf_cgroup_cpu_quota(root), 4);

    put_file(root, "/proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/job\n");
    put_file(root, "/sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "50000\n");
    put_file(root, "/sys/fs/cgroup/cpu/job/cpu.cfs_period_us", "100000\n");
    assert_int_equal(gf_cgroup_cpu_quota(root), 1);
    nftw(root, remove_entry, 16, FTW_DEPTH);
}

TEST(a_devices_node_and_cpus_are_found)
{
    char root[] = "/tmp/gpuferry-XXXXXX";
    assert_non_null(mkdtemp(root));
    put_file(root, "/sys/bus/pci/devices/0000:ab:00.0/numa_node", "1\n");
    put_file(root, "/sys/bus/pci/devices/0000:ab:00.0/local_cpulist", "4-7,65\n");
    gf_cpu_set near = {0};
    assert_int_equal(gf_pci_locality(root, "0000:cd:00.0", &near), -1);
    assert_int_equal(gf_pci_locality(root, "0000:ab:00.0", &near), 1);
    assert_int_equal(near.words[0], 0xF0);
    assert_int_equal(near.words[1], 2);
    nftw(root, remove_entry, 16, FTW_DEPTH);
}

typedef struct witness {
    gf_job job;
    cpu_set_t cpus;
} witness;

static void note_cpus(gf_job *job, size_t offset, size_t size)
{
    (void)offset, (void)size;
    sched_getaffinity(0, sizeof(cpu_set_t), &((witness *)job)->cpus);
}

static cpu_set_t cpus_of_worker(gf_pool *pool)
{
    witness own = {.job = {.copy = note_cpus, .size = 1, .portion = 1}};
    gf_pool_post(pool, &own.job);
    gf_pool_wake(pool, 1);
    while (!gf_job_done(&own.job))
        gf_sleep(GF_MS);
    return own.cpus;
}

TEST(devices_on_different_nodes_get_workers_on_their_own)
{
    cpu_set_t job;
    sched_getaffinity(0, sizeof job, &job);
    if (CPU_COUNT(&job) < 2)
        skip_because("two nodes need two CPUs");
    char root[] = "/tmp/gpuferry-XXXXXX";
    assert_non_null(mkdtemp(root));
    gf_cpu_set near[2] = {0};
    gf_pool *pools[2];
    for (size_t node = 0, cpu = 0; node < 2; node++, cpu++) {
        while (!CPU_ISSET(cpu, &job))
            cpu++;
        char list[32];
        snprintf(list, sizeof list, "%zu,1023\n", cpu);
        put_file(root, "/sys/bus/pci/devices/gpu/local_cpulist", list);
        put_file(root, "/sys/devices/system/node/node3/cpulist", list);
        gf_pci_locality(root, "gpu", &near[node]);
        gf_cpu_set of_node = {0};
        gf_node_cpus(root, 3, &of_node);
        assert_memory_equal(&of_node, &near[node], sizeof of_node);
        assert_int_equal(gf_pool_acquire(1, &near[node], &pools[node]), 0);
        cpu_set_t found = cpus_of_worker(pools[node]);
        assert_true(CPU_COUNT(&found) == 1 && CPU_ISSET(cpu, &found));
    }
    gf_pool *neighbour = NULL;
    gf_pool *large = NULL;
    assert_int_equal(gf_pool_acquire(1, &near[0], &neighbour), 0);
    assert_int_equal(gf_pool_acquire(2, &near[0], &large), 0);
    assert_ptr_equal(neighbour, pools[0]);
    cpu_set_t found = cpus_of_worker(large);
    assert_true(CPU_EQUAL(&found, &job));
    gf_pool *const all[] = {pools[0], pools[1], neighbour, large};
    for (size_t i = 0; i < COUNT(all); i++)
        gf_pool_release(all[i]);
    nftw(root, remove_entry, 16, FTW_DEPTH);
}

static bool is_advised_huge(const void *address)
{
    FILE *maps = fopen("/proc/self/smaps", "re");
    char line[512];
    bool inside = false;
    bool advised = false;
    while (fgets(line, sizeof line, maps)) {
        char *rest = NULL;
        uintptr_t low = strtoul(line, &rest, 16);
        if (*rest == '-')
            inside = low <= (uintptr_t)address && (uintptr_t)address < strtoul(rest + 1, NULL, 16);
        advised |= inside && strncmp(line, "VmFlags:", 8) == 0 && strstr(line, " hg");
    }
    fclose(maps);
    return advised;
}

TEST(huge_pages_are_advised_only_where_they_are_overwritten_whole)
{
    if (access("/sys/kernel/mm/transparent_hugepage", F_OK) != 0)
        skip_because("this kernel has no transparent huge pages");
    unsigned char *memory = guarded_alloc(10 * MIB);
    unsigned char *aligned = memory + (-(uintptr_t)memory % GF_HUGE_PAGE);
    assert_true(gf_pages_untouched(aligned, 6 * MIB));
    gf_pages_advise_huge(aligned + 1, 6 * MIB - 2);
    assert_false(is_advised_huge(aligned + 2 * MIB - 1));
    assert_true(is_advised_huge(aligned + 2 * MIB));
    assert_true(is_advised_huge(aligned + 4 * MIB - 1));
    assert_false(is_advised_huge(aligned + 4 * MIB));
    memset(aligned, 1, 6 * MIB);
    assert_false(gf_pages_untouched(aligned, 6 * MIB));
    guarded_free(memory, 10 * MIB);
}
