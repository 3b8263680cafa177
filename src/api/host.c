#include "base/options.h"
#include "os/mappings.h"

ferry_status ferry_host_describe(ferry_host_info *info)
{
    GF_REQUIRE(info);
    size_t memlock = gf_memlock_limit();
    ferry_host_info ours = {.usable_cpus = gf_usable_cpus(),
                            .cpu_quota = gf_cgroup_cpu_quota(""),
                            .memlock_bytes = memlock == SIZE_MAX ? UINT64_MAX : memlock};
    return GF_WRITE_STRUCT(ferry_host_info, info, &ours);
}
