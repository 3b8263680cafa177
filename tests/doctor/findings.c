/* What the doctor makes of machines that are not at hand. */
#include "doctor/doctor.h"
#include "support/test.h"

#include <string.h>

static void assert_finding(findings list, const char *topic, bool is_problem, const char *words,
                           const char *advice)
{
    const finding *found = list.items;
    while (found < list.items + list.count && strcmp(found->topic, topic) != 0)
        found++;
    assert_true(found < list.items + list.count);
    if (found->is_problem != is_problem || !strstr(found->text, words) ||
        !strstr(found->advice, advice))
        fail_msg("%s (%d) %s", found->text, found->is_problem, found->advice);
}

static findings judge_link(link_facts link, double speed, unsigned numa_nodes)
{
    device_facts device = {
        .info.kind = FERRY_DEVICE_GPU, .link = link, .pinned_speeds = {speed, speed / 2}};
    return judge_device(&(host_facts){.numa_nodes = numa_nodes}, &device);
}

TEST(a_link_is_held_against_the_card_and_the_measured_speed)
{
    assert_finding(judge_link((link_facts){5, 16, 5, 16, 0, 8}, 54, 1), "link", false,
                   "5.0 x16 carries 63.0 GB/s", "Nothing");
    assert_finding(judge_link((link_facts){4, 4, 4, 16, 0, 8}, 6.6, 1), "link", true,
                   "can do PCIe 4.0 x16", "riser");
    assert_finding(judge_link((link_facts){4, 16, 4, 16, 0, 8}, 12, 1), "link", true,
                   "reaches 12.0", "IOMMU");
    assert_finding(judge_link((link_facts){0}, 54, 1), "link", false, "PCIe 5.0 x16 carries.",
                   "lspci");
}

TEST(a_process_far_from_its_device_is_told_to_move)
{
    assert_finding(judge_link((link_facts){.numa_node = 1}, 54, 2), "numa", true, "node 1 of 2",
                   "--cpunodebind");
    assert_finding(judge_link((link_facts){.numa_node = 1, .near_cpus = 8}, 54, 2), "numa", false,
                   "8 CPUs", "--preferred");
}

TEST(a_tight_host_is_told_what_to_loosen)
{
    host_facts host = {{.usable_cpus = 2, .cpu_quota = 2, .memlock_bytes = 64 * KIB}, "never", 1};
    assert_finding(judge_host(&host), "cpus", true, "2 CPUs, by its cgroup's quota", "--cpus");
    assert_finding(judge_host(&host), "memlock", false, "64 KiB", "ulimit -l");
    assert_finding(judge_host(&host), "huge_pages", true, "page faults", "madvise");
    host = (host_facts){{.usable_cpus = 16, .memlock_bytes = UINT64_MAX}, "madvise", 1};
    findings list = judge_host(&host);
    for (size_t i = 0; i < list.count; i++)
        assert_finding(list, list.items[i].topic, false, "", "Nothing to do");
}

int main(void)
{
    return run_all_tests("doctor", NULL, NULL);
}

TEST(an_apu_is_told_to_share_and_its_link_is_not_judged)
{
    device_facts device = {.info = {.kind = FERRY_DEVICE_GPU,
                                    .capabilities = FERRY_CAPABILITY_INTEGRATED,
                                    .memory_bytes = 512 * MIB},
                           .link = {4, 4, 4, 16, 0, 8},
                           .pinned_speeds = {1, 1}};
    assert_finding(judge_device(&(host_facts){0}, &device), "link", false,
                   "may be larger than its 512 MiB", "Share memory");
}
