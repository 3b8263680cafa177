/* What the Direct3D files share. Each version has a render target and FRAMES_IN_FLIGHT slots of
 * host memory, from which d3d_windows.c makes the usual ways to read frames. */
#ifndef CLI_NATIVE_D3D_H
#define CLI_NATIVE_D3D_H

#include "baselines/frames.h"
#include "baselines/native.h"

#include <unknwn.h>

/* Calls a COM method. The object comes first among the arguments, and is evaluated twice. */
#define COM(method, ...) COM_OBJECT(__VA_ARGS__, 0)->lpVtbl->method(__VA_ARGS__)
#define COM_OBJECT(object, ...) (object)
#define COM_MUST(method, ...) d3d_check(COM(method, __VA_ARGS__), #method)

void d3d_check(HRESULT result, const char *call);
void d3d_release(void *object);

typedef struct d3d_version {
    ferry_format format; /* of four bytes, and one that every device renders to */
    /* Make the slots and all else for a target, and undo that. */
    void (*open)(ferry_context *context, ferry_image *target, uint32_t width, uint32_t height);
    void (*close)(void);
    void (*draw)(uint32_t colour);
    void (*start_reading)(int slot);
    /* Waits for the slot's pixels. */
    const unsigned char *(*map)(int slot, size_t *row_pitch);
    void (*unmap)(int slot);
} d3d_version;

void d3d_choose(const d3d_version *version);
void d3d_forget(void);
extern const native_frames d3d_frames;

/* As a render target of RGBA8 wants it. */
void d3d_split_colour(uint32_t colour, float channels[4]);

#define D3D_NATIVE_API(api, version)           \
    static void attach(ferry_context *context) \
    {                                          \
        (void)context;                         \
        d3d_choose(&(version));                \
    }                                          \
    const native_api native_##api = {          \
        .name = #api, .attach = attach, .detach = d3d_forget, .frames = &d3d_frames}

#endif
