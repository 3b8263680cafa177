/* What the back ends for all versions of Direct3D share. */
#ifndef GF_D3D_COMMON_H
#define GF_D3D_COMMON_H

#include "backend/image_table.h"

#include <unknwn.h>

/* Calls a COM method. The object comes first among the arguments, and is evaluated twice. */
#define GF_COM(method, ...) GF_COM_OBJECT(__VA_ARGS__, 0)->lpVtbl->method(__VA_ARGS__)
#define GF_COM_OBJECT(object, ...) (object)

/* The same, as a ferry_status. */
#define GF_D3D(method, ...) gf_d3d_check(GF_COM(method, __VA_ARGS__), #method)

static inline void *gf_d3d_retain(void *object)
{
    GF_COM(AddRef, (IUnknown *)object);
    return object;
}

/* NULL does nothing. */
static inline void gf_d3d_release(void *object)
{
    if (object)
        GF_COM(Release, (IUnknown *)object);
}

static inline uint32_t gf_side_at(uint32_t side, uint32_t level)
{
    return GF_MAX(side >> level, 1);
}

/* ---- results.c ---- */

/* FERRY_OK for any success. Otherwise the error names `what` and the HRESULT. */
ferry_status gf_d3d_check(HRESULT result, const char *what);

/* FERRY_ERROR_DEVICE_LOST, unless the `reason` that the device gives is a success. */
ferry_status gf_d3d_check_present(HRESULT reason);

/* For the failure to create an image: a complaint about sound arguments is the device's limit. */
ferry_status gf_d3d_refuse_image(ferry_status status, const ferry_image_info *info);

/* ---- objects.c ---- */

ferry_status gf_d3d_find(const char *library, const char *name, gf_function *function);

/* Gives a reference to the interface `id` of the application's object, which `type` names. */
ferry_status gf_d3d_cast(void *object, const IID *id, const char *type, void **cast);

/* Refuses an object whose device is not `ours`. Gives up the reference to `theirs`. */
ferry_status gf_d3d_check_same_device(void *ours, void *theirs);

bool gf_d3d_is_wine(void);

/* Sets `name` and `kind`. */
void gf_d3d_name_adapter(ferry_device_info *info, const char *name, unsigned vendor);

/* ---- slots.c: slots that are the same everywhere, or built from the others ---- */

ferry_status gf_d3d_classify(gf_device *device, const void *host, size_t size, gf_host_kind *kind);
ferry_status gf_d3d_copy_blocking(gf_device *device, const gf_copy *copy);

/* Block until the fence has passed. The second releases it too. */
ferry_status gf_d3d_wait(gf_device *device, gf_fence *fence);
ferry_status gf_d3d_await(gf_device *device, gf_fence *fence);

/* The start of a device that has one thread and one stream, with event queries for fences. */
typedef struct gf_d3d_serial_device {
    gf_device base;
    gf_thread owner;
    void *idle_queries[64];
    size_t idle_count;
} gf_d3d_serial_device;

ferry_status gf_d3d_enter(gf_device *device, gf_scope *scope);
void gf_d3d_leave(gf_device *device, const gf_scope *scope);

void *gf_d3d_take_query(gf_device *device); /* NULL if none is idle */
void gf_d3d_keep_query(gf_device *device, void *query);
void gf_d3d_release_queries(gf_device *device);

#endif
