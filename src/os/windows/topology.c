#include "os/windows/win32.h"

/* A job object is the cgroup of Windows. */
unsigned gf_cgroup_cpu_quota(const char *root)
{
    (void)root;
    JOBOBJECT_CPU_RATE_CONTROL_INFORMATION limit = {0};
    DWORD capped = JOB_OBJECT_CPU_RATE_CONTROL_ENABLE | JOB_OBJECT_CPU_RATE_CONTROL_HARD_CAP;
    if (!QueryInformationJobObject(NULL, JobObjectCpuRateControlInformation, &limit, sizeof limit,
                                   NULL) ||
        (limit.ControlFlags & capped) != capped)
        return 0;
    /* The rate is in ten-thousandths of the whole machine. */
    DWORD cpus = limit.CpuRate * GetActiveProcessorCount(ALL_PROCESSOR_GROUPS) / 10000;
    return GF_MAX(cpus, 1);
}

unsigned gf_usable_cpus(void)
{
    DWORD_PTR allowed = 0; /* which it stays for a process in several processor groups */
    DWORD_PTR all = 0;
    GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
    unsigned count = allowed ? (unsigned)__builtin_popcountll(allowed)
                             : GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
    unsigned quota = gf_cgroup_cpu_quota("");
    return GF_MAX(quota ? GF_MIN(quota, count) : count, 1);
}

void gf_job_cpus(gf_cpu_set *cpus)
{
    *cpus = (gf_cpu_set){0};
    for (unsigned cpu = GF_MIN(gf_usable_cpus(), 8 * (unsigned)sizeof *cpus); cpu-- > 0;)
        cpus->words[cpu / 64] |= UINT64_C(1) << cpu % 64;
}

unsigned gf_launcher_cpus(void)
{
    return 0;
}

/* No device's node is looked up here, so threads stay wherever the process may run. */
int gf_pci_locality(const char *root, const char *pci_address, gf_cpu_set *cpus)
{
    (void)root, (void)pci_address, (void)cpus;
    return -1;
}

void gf_thread_place(gf_thread thread, const gf_cpu_set *cpus)
{
    (void)thread, (void)cpus;
}
