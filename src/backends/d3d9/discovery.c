/* Devices of our own. They are 9Ex ones, which a change of display mode does not lose. */
#include "backends/d3d9/device.h"
#include "base/once.h"

static struct {
    UINT adapter;
    ferry_device_info info;
} devices[16];
static size_t device_count;

static ferry_status create_system(IDirect3D9Ex **system)
{
    typedef HRESULT WINAPI maker(UINT, IDirect3D9Ex **);
    gf_function make = NULL;
    GF_TRY(gf_d3d_find("d3d9.dll", "Direct3DCreate9Ex", &make));
    return gf_d3d_check(((maker *)make)(D3D_SDK_VERSION, system), "Direct3DCreate9Ex");
}

static ferry_status create_device(IDirect3D9Ex *system, UINT adapter, gf_device **device)
{
    D3DPRESENT_PARAMETERS never_shown = {.BackBufferWidth = 1,
                                         .BackBufferHeight = 1,
                                         .SwapEffect = D3DSWAPEFFECT_DISCARD,
                                         .Windowed = TRUE};
    DWORD manners =
        D3DCREATE_HARDWARE_VERTEXPROCESSING | D3DCREATE_FPU_PRESERVE | D3DCREATE_NOWINDOWCHANGES;
    IDirect3DDevice9Ex *native = NULL;
    GF_TRY(GF_D3D(CreateDeviceEx, system, adapter, D3DDEVTYPE_HAL, GetDesktopWindow(), manners,
                  &never_shown, NULL, &native));
    ferry_status status = gf_d3d9_device_create(native, device);
    gf_d3d_release(native);
    return status;
}

static ferry_status list_devices(void)
{
    IDirect3D9Ex *system = NULL;
    if (create_system(&system) != FERRY_OK)
        return FERRY_ERROR_NO_DEVICE;
    gf_set_error("Direct3D 9 lists no adapter");
    for (UINT i = 0; i < GF_MIN(GF_COM(GetAdapterCount, system), GF_COUNT(devices)); i++) {
        gf_device *trial = NULL;
        if (create_device(system, i, &trial) != FERRY_OK)
            continue;
        devices[device_count].adapter = i;
        devices[device_count++].info = trial->info;
        trial->backend->close(trial);
    }
    gf_d3d_release(system);
    return device_count > 0 ? FERRY_OK : FERRY_ERROR_NO_DEVICE;
}

ferry_status gf_d3d9_describe(size_t index, ferry_device_info *info)
{
    static gf_once once = GF_DISCOVERY_INIT;
    GF_TRY(gf_once_until_ok(&once, list_devices));
    if (index >= device_count)
        return gf_fail(FERRY_ERROR_OUT_OF_RANGE, "the last Direct3D 9 device is d3d9:%zu",
                       device_count - 1);
    *info = devices[index].info;
    info->struct_size = sizeof *info;
    return FERRY_OK;
}

ferry_status gf_d3d9_open(size_t index, gf_device **device)
{
    ferry_device_info info;
    IDirect3D9Ex *system = NULL;
    GF_TRY(gf_d3d9_describe(index, &info));
    GF_TRY(create_system(&system));
    ferry_status status = create_device(system, devices[index].adapter, device);
    gf_d3d_release(system);
    return status == FERRY_OK ? gf_device_identify(*device, index) : status;
}
