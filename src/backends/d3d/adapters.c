#include "backends/d3d/dxgi.h"

static ferry_status create_factory(IDXGIFactory1 **factory)
{
    gf_function create = NULL;
    GF_TRY(gf_d3d_find("dxgi.dll", "CreateDXGIFactory1", &create));
    return gf_d3d_check(
        ((__typeof__(CreateDXGIFactory1) *)create)(&IID_IDXGIFactory1, (void **)factory),
        "CreateDXGIFactory1");
}

static DXGI_ADAPTER_DESC description_of(IDXGIAdapter *adapter)
{
    DXGI_ADAPTER_DESC description = {0};
    GF_COM(GetDesc, adapter, &description);
    return description;
}

void gf_dxgi_describe_adapter(IDXGIAdapter *described, ferry_device_info *info)
{
    DXGI_ADAPTER_DESC adapter = description_of(described);
    char name[3 * GF_COUNT(adapter.Description)] = "";
    WideCharToMultiByte(CP_UTF8, 0, adapter.Description, -1, name, sizeof name, NULL, NULL);
    gf_d3d_name_adapter(info, name, adapter.VendorId);
    /* An integrated GPU has little or none of its own. */
    info->memory_bytes = adapter.DedicatedVideoMemory > 512 * GF_MIB
                             ? adapter.DedicatedVideoMemory
                             : adapter.DedicatedVideoMemory + adapter.SharedSystemMemory;
}

static ferry_status find_adapters(gf_dxgi_adapters *adapters)
{
    IDXGIFactory1 *factory = NULL;
    GF_TRY(create_factory(&factory));
    ferry_status status = gf_fail(FERRY_ERROR_NO_DEVICE, "DXGI lists no adapter");
    IDXGIAdapter *adapter = NULL;
    for (UINT i = 0; adapters->count < GF_COUNT(adapters->found) &&
                     SUCCEEDED(GF_COM(EnumAdapters, factory, i, &adapter));
         i++) {
        void *device = NULL;
        status = adapters->create_device(adapter, &device);
        gf_d3d_release(device);
        if (status == FERRY_OK)
            adapters->found[adapters->count++] = adapter;
        else
            gf_d3d_release(adapter);
    }
    gf_d3d_release(factory);
    return adapters->count > 0 ? FERRY_OK : status;
}

ferry_status gf_dxgi_describe(gf_dxgi_adapters *adapters, size_t index, ferry_device_info *info)
{
    gf_lock(&adapters->lock);
    ferry_status status = adapters->count > 0 ? FERRY_OK : find_adapters(adapters);
    gf_unlock(&adapters->lock);
    if (status != FERRY_OK)
        return FERRY_ERROR_NO_DEVICE;
    if (index >= adapters->count)
        return gf_fail(FERRY_ERROR_OUT_OF_RANGE, "the last device on this API is number %zu",
                       adapters->count - 1);
    gf_dxgi_describe_adapter(adapters->found[index], info);
    return FERRY_OK;
}

ferry_status gf_dxgi_create_device(gf_dxgi_adapters *adapters, size_t index, void **device)
{
    ferry_device_info info;
    GF_TRY(gf_dxgi_describe(adapters, index, &info));
    return adapters->create_device(adapters->found[index], device);
}

static bool describe_listed(IDXGIFactory1 *factory, LUID adapter, ferry_device_info *info)
{
    bool found = false;
    IDXGIAdapter *listed = NULL;
    for (UINT i = 0; !found && SUCCEEDED(GF_COM(EnumAdapters, factory, i, &listed)); i++) {
        LUID other = description_of(listed).AdapterLuid;
        found = other.LowPart == adapter.LowPart && other.HighPart == adapter.HighPart;
        if (found)
            gf_dxgi_describe_adapter(listed, info);
        gf_d3d_release(listed);
    }
    return found;
}

/* A factory is slow to make, and lists only the adapters that there were then. */
void gf_dxgi_describe_by_id(LUID adapter, ferry_device_info *info)
{
    static gf_mutex lock = GF_MUTEX_INIT(GF_LOCK_BACKEND_JOBS);
    static IDXGIFactory1 *factory;
    gf_lock(&lock);
    if (!factory || !describe_listed(factory, adapter, info)) {
        gf_d3d_release(factory);
        factory = NULL;
        if (create_factory(&factory) != FERRY_OK || !describe_listed(factory, adapter, info))
            snprintf(info->name, sizeof info->name, "an adapter that DXGI does not list");
    }
    gf_unlock(&lock);
}
