/* Pools, allocations and locked host memory. */
#include "state.h"

#include "os/list.h"
#include "standin/cuda/host.h"

#include <stdlib.h>
#include <sys/mman.h>

#define ALIAS (UINT64_C(1) << 50) /* which no address of the CPU's has */

enum {
    FINE = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED,
    COARSE = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED
};

/* A pool's handle is its index and one. */
static const struct pool {
    uint64_t agent;
    uint32_t flags; /* none for the group segment */
} pools[] = {
    {CPU_AGENT, FINE},   {CPU_AGENT, FINE | HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT},
    {CPU_AGENT, COARSE}, {GPU_AGENT, COARSE},
    {GPU_AGENT, FINE},   {GPU_AGENT, 0},
};

typedef struct range {
    gf_link link;
    unsigned char *start;
    size_t size;
    uint64_t agent;
    hsa_amd_pointer_type_t type;
} range;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static gf_link ranges = GF_LIST_INIT(ranges);

unsigned char *bytes_at(uint64_t address)
{
    return (unsigned char *)(uintptr_t)(address & ~ALIAS);
}

size_t gpu_bytes(void)
{
    return (size_t)(has_setting("apu") ? 512 : 8192) << 20;
}

static size_t size_of(const struct pool *pool)
{
    return pool->agent == CPU_AGENT ? (size_t)16 << 30 : pool->flags ? gpu_bytes() : 65536;
}

hsa_status_t hsa_amd_agent_iterate_memory_pools(
    hsa_agent_t agent, hsa_status_t (*callback)(hsa_amd_memory_pool_t, void *), void *data)
{
    hsa_status_t status = OK;
    for (size_t i = 0; i < sizeof pools / sizeof *pools && status == OK; i++) {
        if (pools[i].agent == agent.handle)
            status = callback((hsa_amd_memory_pool_t){i + 1}, data);
    }
    return status;
}

hsa_status_t hsa_amd_memory_pool_get_info(hsa_amd_memory_pool_t memory_pool,
                                          hsa_amd_memory_pool_info_t attribute, void *value)
{
    const struct pool *pool = &pools[memory_pool.handle - 1];
    if (attribute == HSA_AMD_MEMORY_POOL_INFO_SEGMENT)
        return ANSWER(hsa_amd_segment_t,
                      pool->flags ? HSA_AMD_SEGMENT_GLOBAL : HSA_AMD_SEGMENT_GROUP);
    if (attribute == HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS)
        return ANSWER(uint32_t, pool->flags);
    return ANSWER(size_t, attribute == HSA_AMD_MEMORY_POOL_INFO_SIZE ? size_of(pool) : 4096);
}

hsa_status_t hsa_amd_agent_memory_pool_get_info(hsa_agent_t agent,
                                                hsa_amd_memory_pool_t memory_pool,
                                                hsa_amd_agent_memory_pool_info_t attribute,
                                                void *value)
{
    bool own = pools[memory_pool.handle - 1].agent == agent.handle;
    if (attribute == HSA_AMD_AGENT_MEMORY_POOL_INFO_NUM_LINK_HOPS)
        return ANSWER(uint32_t, !own);
    if (attribute == HSA_AMD_AGENT_MEMORY_POOL_INFO_LINK_INFO)
        return ANSWER(hsa_amd_memory_pool_link_info_t, .link_type = HSA_AMD_LINK_INFO_TYPE_PCIE,
                      .atomic_support_32bit = true, .atomic_support_64bit = true,
                      .numa_distance = 20);
    return ANSWER(hsa_amd_memory_pool_access_t,
                  own                         ? HSA_AMD_MEMORY_POOL_ACCESS_ALLOWED_BY_DEFAULT
                  : agent.handle == GPU_AGENT ? HSA_AMD_MEMORY_POOL_ACCESS_DISALLOWED_BY_DEFAULT
                                              : HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED);
}

static void remember(range model)
{
    range *added = malloc(sizeof *added);
    *added = model;
    pthread_mutex_lock(&lock);
    gf_list_append(&ranges, &added->link);
    pthread_mutex_unlock(&lock);
}

/* Gives its size, or 0 if there is none. */
static size_t forget(const void *start, hsa_amd_pointer_type_t type)
{
    size_t size = 0;
    pthread_mutex_lock(&lock);
    GF_EACH (link, &ranges) {
        range *known = GF_OWNER(link, range, link);
        if (known->start == bytes_at((uintptr_t)start) && known->type == type) {
            size = known->size;
            gf_list_remove(link);
            free(known);
            break;
        }
    }
    pthread_mutex_unlock(&lock);
    return size;
}

hsa_status_t hsa_amd_memory_pool_allocate(hsa_amd_memory_pool_t memory_pool, size_t size,
                                          uint32_t flags, void **ptr)
{
    const struct pool *pool = &pools[memory_pool.handle - 1];
    void *pages = size <= size_of(pool) ? mmap(NULL, size, PROT_READ | PROT_WRITE,
                                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)
                                        : MAP_FAILED;
    if (pages == MAP_FAILED)
        return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
    madvise(pages, size, MADV_HUGEPAGE);
    remember((range){
        .start = pages, .size = size, .agent = pool->agent, .type = HSA_EXT_POINTER_TYPE_HSA});
    *ptr = pages;
    return OK;
}

hsa_status_t hsa_amd_memory_pool_free(void *ptr)
{
    size_t size = forget(ptr, HSA_EXT_POINTER_TYPE_HSA);
    return size && munmap(ptr, size) == 0 ? OK : HSA_STATUS_ERROR_INVALID_ARGUMENT;
}

static void *address_on_gpu(const range *known)
{
    bool moves = known->type == HSA_EXT_POINTER_TYPE_LOCKED && !has_setting("same-address");
    return (void *)((uintptr_t)known->start | (moves ? ALIAS : 0));
}

/* The kernel's driver pins for writing. */
hsa_status_t hsa_amd_memory_lock_to_pool(void *host_ptr, size_t size, hsa_agent_t *agents,
                                         int num_agent, hsa_amd_memory_pool_t pool, uint32_t flags,
                                         void **agent_ptr)
{
    range locked = {
        .start = host_ptr, .size = size, .agent = CPU_AGENT, .type = HSA_EXT_POINTER_TYPE_LOCKED};
    if (!is_mapped((uintptr_t)host_ptr, size, true))
        return HSA_STATUS_ERROR;
    remember(locked);
    *agent_ptr = address_on_gpu(&locked);
    return OK;
}

hsa_status_t hsa_amd_memory_unlock(void *host_ptr)
{
    return forget(host_ptr, HSA_EXT_POINTER_TYPE_LOCKED) ? OK : HSA_STATUS_ERROR;
}

hsa_status_t hsa_amd_pointer_info(const void *ptr, hsa_amd_pointer_info_t *info,
                                  void *(*alloc)(size_t), uint32_t *num_agents_accessible,
                                  hsa_agent_t **accessible)
{
    range found = {.type = HSA_EXT_POINTER_TYPE_UNKNOWN};
    pthread_mutex_lock(&lock);
    GF_EACH (link, &ranges) {
        const range *known = GF_OWNER(link, range, link);
        if ((uintptr_t)bytes_at((uintptr_t)ptr) - (uintptr_t)known->start < known->size)
            found = *known;
    }
    pthread_mutex_unlock(&lock);
    info->type = found.type;
    info->hostBaseAddress = found.start;
    info->agentBaseAddress = address_on_gpu(&found);
    info->sizeInBytes = found.size;
    info->agentOwner.handle = found.agent;
    if (num_agents_accessible)
        *num_agents_accessible = 0;
    return OK;
}
