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

static void assert_unsaid(findings list, const char *words)
{
    for (const finding *item = list.items; item < list.items + list.count; item++) {
        if (strstr(item->text, words) || strstr(item->advice, words))
            fail_msg("%s: %s %s", item->topic, item->text, item->advice);
    }
}

static const device_facts card = {.info = {.kind = FERRY_DEVICE_GPU, .api = "cuda", .id = "cuda:0"},
                                  .link.numa_node = -1,
                                  .pinned_speeds = {54, 54},
                                  .driver_speeds = {10, 10},
                                  .gpuferry_speeds = {50, 50},
                                  .has_kernels = true};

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
                   "--cpunodebind=1 ");
    assert_finding(judge_link((link_facts){.numa_node = 1, .near_cpus = 8}, 54, 2), "numa", false,
                   "8 CPUs", "--preferred=1");
}

TEST(a_tight_host_is_told_what_to_loosen)
{
    host_facts host = {
        {.usable_cpus = 2, .cpu_quota = 2, .memlock_bytes = 64 * KIB}, "never", .cpus = 64};
    assert_finding(judge_host(&host, &card, 1), "cpus", true, "2 CPUs, by its cgroup's quota",
                   "--cpus");
    assert_finding(judge_host(&host, &card, 1), "memlock", false, "64 KiB", NOTHING_TO_DO);
    device_facts failed = {.failure = "cannot pin"};
    assert_finding(judge_host(&host, &failed, 1), "memlock", false, "64 KiB", "ulimit -l");
    assert_finding(judge_host(&host, &card, 1), "huge_pages", true, "page faults", "madvise");
    host = (host_facts){{.usable_cpus = 16, .memlock_bytes = UINT64_MAX}, "madvise", .cpus = 16};
    findings list = judge_host(&host, &card, 1);
    for (size_t i = 0; i < list.count; i++)
        assert_finding(list, list.items[i].topic, false, "", "Nothing to do");
}

TEST(an_apu_is_told_to_share_and_its_link_is_not_judged)
{
    device_facts device = {.info = {.kind = FERRY_DEVICE_GPU,
                                    .capabilities = FERRY_CAPABILITY_INTEGRATED,
                                    .memory_bytes = 512 * MIB},
                           .link = {4, 4, 4, 16, 0, 8},
                           .pinned_speeds = {1, 1},
                           .has_kernels = true};
    assert_finding(judge_device(&(host_facts){0}, &device), "link", false,
                   "may be larger than its 512 MiB", "Share memory");
}

TEST(more_cpus_are_asked_for_only_where_a_link_needs_them_and_the_host_has_them)
{
    host_facts host = {{.usable_cpus = 2}, .cpus = 8};
    device_facts device = card;
    assert_finding(judge_host(&host, &device, 1), "cpus", true, "about 8", "more CPUs");
    host.cpus = 2;
    assert_finding(judge_host(&host, &device, 1), "cpus", true, "about 8", "Take the buffers");
    device.info.kind = FERRY_DEVICE_CPU;
    assert_finding(judge_host(&host, &device, 1), "cpus", false, "2 CPUs", NOTHING_TO_DO);
    device = (device_facts){.info.kind = FERRY_DEVICE_GPU, .pinned_speeds = {12, 12}};
    assert_finding(judge_host(&host, &device, 1), "cpus", false, "2 CPUs", NOTHING_TO_DO);
}

TEST(windows_gets_no_advice_for_linux)
{
    host_facts host = {{.usable_cpus = 2}, .numa_nodes = 2, .cpus = 8, .is_windows = true};
    static const char *const words[] = {"lspci", "numactl", "ulimit",      "locked",
                                        "huge",  "docker",  "gpuferry run"};
    for (size_t i = 0; i < COUNT(words); i++) {
        assert_unsaid(judge_host(&host, &card, 1), words[i]);
        assert_unsaid(judge_device(&host, &card), words[i]);
    }
    assert_finding(judge_device(&host, &card), "numa", false, "2 NUMA nodes", "/node N");
}

TEST(a_device_gets_no_advice_for_another_api)
{
    host_facts host = {.has_launcher = true};
    device_facts device = card;
    assert_finding(judge_device(&host, &device), "pageable", false, "50.0", "a CUDA program");
    assert_unsaid(judge_device(&host, &device), "LAUNCH_BLOCKING");
    device.blocking_variable = "CUDA_LAUNCH_BLOCKING";
    assert_finding(judge_device(&host, &device), "overlap", true, "0%", "Unset CUDA_LAUNCH");

    device = card;
    strcpy(device.info.api, "opengl");
    device.info.capabilities = FERRY_CAPABILITY_INTEGRATED;
    device.has_kernels = false;
    static const char *const words[] = {"CUDA", "gpuferry run", "Share", "share"};
    for (size_t i = 0; i < COUNT(words); i++)
        assert_unsaid(judge_device(&host, &device), words[i]);
}

TEST(a_gain_in_one_direction_is_no_advice_for_the_other)
{
    device_facts device = card;
    device.gpuferry_speeds[UPLOAD] = 8;
    assert_finding(judge_device(&(host_facts){0}, &device), "pageable", false, "8.0",
                   "Only downloads");
}

int main(void)
{
    return run_all_tests("doctor", NULL, NULL);
}
