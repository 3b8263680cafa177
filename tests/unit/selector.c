/* Choosing a device, on machines that are not at hand. */
#include "api/selector.h"

#include "base/error.h"
#include "support/test.h"

#include <stdio.h>
#include <string.h>

typedef struct listed {
    const char *api;
    const char *name;
    ferry_device_kind kind;
    const char *pci_address;
} listed;

static const listed *machine;
static unsigned apis_asked;

static ferry_status describe(const char *api, size_t index, ferry_device_info *info)
{
    apis_asked += index == 0;
    for (const listed *device = machine; device->api; device++) {
        if (strcmp(device->api, api) != 0 || index-- > 0)
            continue;
        snprintf(info->name, sizeof info->name, "%s", device->name);
        snprintf(info->pci_address, sizeof info->pci_address, "%s", device->pci_address);
        info->kind = device->kind;
        return FERRY_OK;
    }
    return gf_fail(FERRY_ERROR_OUT_OF_RANGE, "%s has no such device", api);
}

#define API(api)                                                              \
    static ferry_status describe_##api(size_t index, ferry_device_info *info) \
    {                                                                         \
        return describe(#api, index, info);                                   \
    }                                                                         \
    static const gf_backend api = {.name = #api, .describe = describe_##api};
API(cuda)
API(opencl)
API(vulkan)
API(opengl)
API(d3d12)
API(d3d11)
API(hip)

static const gf_backend *const apis[] = {&cuda, &opencl, &vulkan, &opengl, &d3d12, &d3d11, &hip};

static const listed workstation[] = {
    {"cuda", "NVIDIA GeForce RTX 4090", FERRY_DEVICE_GPU, "0000:01:00.0"},
    {"cuda", "Tesla T4", FERRY_DEVICE_GPU, "0000:02:00.0"},
    {"opencl", "cpu-AMD Ryzen 9", FERRY_DEVICE_CPU, ""},
    {"opencl", "gfx1030", FERRY_DEVICE_GPU, "0000:03:00.0"},
    {"vulkan", "llvmpipe (LLVM 15)", FERRY_DEVICE_CPU, ""},
    {"vulkan", "AMD Radeon RX 6800 (RADV)", FERRY_DEVICE_GPU, "0000:03:00.0"},
    {"vulkan", "NVIDIA GeForce RTX 4090", FERRY_DEVICE_GPU, "0000:01:00.0"},
    {"opengl", "NVIDIA GeForce RTX 4090/PCIe/SSE2", FERRY_DEVICE_GPU, ""},
    {"d3d11", "Intel(R) UHD Graphics", FERRY_DEVICE_GPU, ""},
    {"hip", "AMD Radeon RX 6800", FERRY_DEVICE_GPU, "0000:03:00.0"},
    {0},
};

static ferry_status select_on(const listed *devices, const char *text, gf_selection *chosen)
{
    machine = devices;
    return gf_select_device(apis, COUNT(apis), text, chosen);
}

static void assert_selects(const listed *devices, const char *text, const char *expected)
{
    gf_selection chosen = {0};
    char id[32] = "";
    if (select_on(devices, text, &chosen) == FERRY_OK)
        snprintf(id, sizeof id, "%s:%zu", chosen.backend->name, chosen.index);
    if (strcmp(id, expected) != 0)
        fail_msg("\"%s\" gave %s, not %s", text, *id ? id : ferry_last_error(), expected);
}

static void assert_refused(const listed *devices, const char *text, ferry_status status,
                           const char *words)
{
    gf_selection chosen = {0};
    assert_fails(select_on(devices, text, &chosen), status, words);
}

TEST(a_device_is_found_as_people_name_it)
{
    static const char *const cases[][2] = {
        {"auto", "cuda:0"},       {" ", "cuda:0"},           {"0", "cuda:0"},
        {" 1\r", "cuda:1"},       {"CUDA : 1", "cuda:1"},    {"cuda1", "cuda:1"},
        {"cuda 1", "cuda:1"},     {"cl", "opencl:1"},        {"OpenCL:0", "opencl:0"},
        {"vk", "vulkan:1"},       {"VK:2", "vulkan:2"},      {"gl", "opengl:0"},
        {"Open GL", "opengl:0"},  {"dx11", "d3d11:0"},       {"DirectX 11", "d3d11:0"},
        {"D3D-11:0", "d3d11:0"},  {"Direct3D11", "d3d11:0"}, {"ROCm", "hip:0"},
        {"amd", "opencl:1"},      {"Radeon", "vulkan:1"},    {"vk:nvidia", "vulkan:2"},
        {"4090", "cuda:0"},       {"rtx4090", "cuda:0"},     {"nvidia t4", "cuda:1"},
        {"intel uhd", "d3d11:0"}, {"ryzen", "opencl:0"},     {"llvmpipe", "vulkan:0"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_selects(workstation, cases[i][0], cases[i][1]);
    for (const listed *device = workstation; device->api; device++) {
        gf_selection chosen = {0};
        assert_ok(select_on(workstation, device->name, &chosen));
    }
}

TEST(a_bare_number_counts_gpus_and_passes_over_cpus)
{
    const listed *without_cuda = workstation + 2;
    assert_selects(without_cuda, "0", "opencl:1");
    assert_refused(without_cuda, "1", FERRY_ERROR_NO_DEVICE, "0 is opencl:1");
    assert_refused(workstation, "4", FERRY_ERROR_NO_DEVICE, "0 is cuda:0, 1 is cuda:1");
}

TEST(an_ambiguous_device_gets_its_choices_listed)
{
    assert_refused(workstation, "nvidia", FERRY_ERROR_INVALID,
                   "cuda:0 (NVIDIA GeForce RTX 4090), cuda:1 (Tesla T4)");
    assert_refused(workstation, "dx", FERRY_ERROR_INVALID, "one of d3d12, d3d11");
    const listed two_cards[] = {{"opencl", "gfx1030", FERRY_DEVICE_GPU, "0000:03:00.0"},
                                {"vulkan", "AMD Radeon 780M", FERRY_DEVICE_GPU, "0000:04:00.0"},
                                {0}};
    assert_refused(two_cards, "amd", FERRY_ERROR_INVALID, "opencl:0 (gfx1030), vulkan:0 (AMD");
}

TEST(words_that_name_no_device_choose_none)
{
    static const char *const cases[] = {"glide", "-", ":", "cuda:", "cuda:amd", "cuda0:1", "5090"};
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_refused(workstation, cases[i], FERRY_ERROR_INVALID, "`gpuferry devices`");
    static const char *const negative[] = {"-1", "cuda:-1", "cuda:-4", "cuda -1"};
    for (size_t i = 0; i < COUNT(negative); i++)
        assert_refused(workstation, negative[i], FERRY_ERROR_INVALID, "`gpuferry devices`");
    assert_refused(workstation, "cuda:4090", FERRY_ERROR_NO_DEVICE, "no such device");
    assert_refused(workstation, "dx12", FERRY_ERROR_NO_DEVICE, "d3d12 has no such device");
}

TEST(naming_an_api_leaves_other_drivers_unloaded)
{
    apis_asked = 0;
    assert_selects(workstation, "vk:amd", "vulkan:1");
    assert_int_equal(apis_asked, 1);
}
