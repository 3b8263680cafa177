/* The system: one CPU, and one GPU with an instruction set that AMD's compiler knows. */
#include "state.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define ISA "amdgcn-amd-amdhsa--gfx1030"
#define TICKS_A_SECOND UINT64_C(1000000000)

/* Later than the headers of ROCm 5.2. */
#define AGENT_MEMORY_AVAILABLE 0xA015
#define AGENT_TIMESTAMP_FREQUENCY 0xA016
#define AGENT_COPY_ENGINES 0xA10A
#define AGENT_MEMORY_PROPERTIES 0xA114

bool has_setting(const char *word)
{
    const char *words = getenv("HSA_STANDIN");
    return words && strstr(words, word);
}

uint64_t nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * TICKS_A_SECOND + (uint64_t)now.tv_nsec;
}

void unsupported(const char *what)
{
    fprintf(stderr, "The stand-in for HSA has no %s.\n", what);
    abort();
}

/* It would inherit its starter's name, by which tests would take it for one of gpuferry's. */
pthread_t start_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, argument) != 0)
        unsupported("thread to spare");
    pthread_setname_np(thread, "hsa-standin");
    return thread;
}

hsa_status_t hsa_system_get_info(hsa_system_info_t attribute, void *value)
{
    if (attribute == HSA_SYSTEM_INFO_TIMESTAMP)
        return ANSWER(uint64_t, nanoseconds());
    if (attribute == HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY)
        return ANSWER(uint64_t, TICKS_A_SECOND);
    return ANSWER(bool, false);
}

static hsa_status_t query_host_address(const void *on_device, const void **on_host)
{
    *on_host = on_device;
    return OK;
}

/* The loader's table, of which only the first function is used. */
hsa_status_t hsa_system_get_major_extension_table(uint16_t extension, uint16_t version_major,
                                                  size_t table_length, void *table)
{
    __typeof__(query_host_address) *first = query_host_address;
    memcpy(memset(table, 0, table_length), &first, sizeof first);
    return OK;
}

hsa_status_t hsa_system_extension_supported(uint16_t extension, uint16_t version_major,
                                            uint16_t version_minor, bool *result)
{
    *result = false;
    return OK;
}

hsa_status_t hsa_agent_extension_supported(uint16_t extension, hsa_agent_t agent,
                                           uint16_t version_major, uint16_t version_minor,
                                           bool *result)
{
    *result = false;
    return OK;
}

hsa_status_t hsa_status_string(hsa_status_t status, const char **status_string)
{
    *status_string = "the stand-in says no";
    return OK;
}

hsa_status_t hsa_iterate_agents(hsa_status_t (*callback)(hsa_agent_t, void *), void *data)
{
    hsa_status_t status = callback((hsa_agent_t){CPU_AGENT}, data);
    return status == OK ? callback((hsa_agent_t){GPU_AGENT}, data) : status;
}

hsa_status_t hsa_agent_iterate_isas(hsa_agent_t agent, hsa_status_t (*callback)(hsa_isa_t, void *),
                                    void *data)
{
    return callback((hsa_isa_t){1}, data);
}

static hsa_status_t answer_text(void *value, const char *text)
{
    memcpy(value, text, strlen(text) + 1);
    return OK;
}

hsa_status_t hsa_isa_get_info_alt(hsa_isa_t isa, hsa_isa_info_t attribute, void *value)
{
    if (attribute == HSA_ISA_INFO_NAME_LENGTH)
        return ANSWER(uint32_t, sizeof ISA);
    return answer_text(value, ISA);
}

static uint32_t number_of(unsigned attribute)
{
    static const uint32_t numbers[][2] = {
        {HSA_AGENT_INFO_WAVEFRONT_SIZE, 32},
        {HSA_AGENT_INFO_WORKGROUP_MAX_SIZE, 1024},
        {HSA_AGENT_INFO_QUEUE_MAX_SIZE, 1 << 17},
        {HSA_AMD_AGENT_INFO_BDFID, 0xAB00},
        {HSA_AMD_AGENT_INFO_CACHELINE_SIZE, 64},
        {HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT, 16},
        {HSA_AMD_AGENT_INFO_COOPERATIVE_COMPUTE_UNIT_COUNT, 16},
        {HSA_AMD_AGENT_INFO_MAX_CLOCK_FREQUENCY, 2000},
        {HSA_AMD_AGENT_INFO_MAX_WAVES_PER_CU, 32},
        {HSA_AMD_AGENT_INFO_MEMORY_MAX_FREQUENCY, 1000},
        {HSA_AMD_AGENT_INFO_MEMORY_WIDTH, 256},
        {HSA_AMD_AGENT_INFO_NUM_SIMDS_PER_CU, 2},
        {AGENT_COPY_ENGINES, 2},
    };
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        if (numbers[i][0] == attribute)
            return numbers[i][1];
    }
    return 0;
}

hsa_status_t hsa_agent_get_info(hsa_agent_t agent, hsa_agent_info_t attribute, void *value)
{
    static uint32_t flush_registers[2];
    typedef uint8_t extensions[128];
    typedef uint16_t dimensions[3];
    typedef uint32_t cache_sizes[4];
    switch ((unsigned)attribute) {
    case HSA_AGENT_INFO_NAME:
        return answer_text(value, strrchr(ISA, '-') + 1);
    case HSA_AMD_AGENT_INFO_PRODUCT_NAME:
        return answer_text(value, "Stand-in for an AMD GPU");
    case HSA_AMD_AGENT_INFO_UUID:
        return answer_text(value, "GPU-00000000000000ab");
    case HSA_AGENT_INFO_DEVICE:
        return ANSWER(hsa_device_type_t,
                      agent.handle == GPU_AGENT ? HSA_DEVICE_TYPE_GPU : HSA_DEVICE_TYPE_CPU);
    case HSA_AGENT_INFO_EXTENSIONS:
        return ANSWER(extensions, 0);
    case HSA_AGENT_INFO_CACHE_SIZE:
        return ANSWER(cache_sizes, 1 << 14, 1 << 20);
    case HSA_AGENT_INFO_VERSION_MAJOR:
    case HSA_AGENT_INFO_VERSION_MINOR:
        return ANSWER(uint16_t, 1);
    case HSA_AGENT_INFO_WORKGROUP_MAX_DIM:
        return ANSWER(dimensions, 1024, 1024, 1024);
    case HSA_AMD_AGENT_INFO_HDP_FLUSH:
        return ANSWER(hsa_amd_hdp_flush_t, &flush_registers[0], &flush_registers[1]);
    case HSA_AMD_AGENT_INFO_COOPERATIVE_QUEUES:
    case HSA_AMD_AGENT_INFO_SVM_DIRECT_HOST_ACCESS:
        return ANSWER(bool, false);
    case AGENT_MEMORY_AVAILABLE:
        return ANSWER(uint64_t, gpu_bytes());
    case AGENT_TIMESTAMP_FREQUENCY:
        return ANSWER(uint64_t, TICKS_A_SECOND);
    case AGENT_MEMORY_PROPERTIES:
        return ANSWER(uint64_t, has_setting("apu") ? 1 << 1 : 0);
    default:
        return ANSWER(uint32_t, number_of(attribute));
    }
}
