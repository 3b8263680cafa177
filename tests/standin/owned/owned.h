/* A back end with the manners of OpenGL and Direct3D 11, and its rig. The API belongs to one
 * thread, work runs only when that thread asks about it, staging has no address while it is
 * unmapped, and the device cannot touch it while it is mapped. A breach aborts. */
#ifndef STANDIN_OWNED_H
#define STANDIN_OWNED_H

#include "api/api.h"
#include "backend/image_table.h"
#include "os/list.h"
#include "os/os.h"
#include "rigs/rig.h"

typedef struct block {
    size_t row_pitch; /* of a frame */
    size_t slice_pitch;
    bool mapped;
    size_t copies; /* pending */
    unsigned refusals;
    unsigned char bytes[];
} block;

/* A copy that has not run yet, or a point in the application's stream. */
struct gf_fence {
    gf_link link;
    bool released;
    unsigned polls_left;
    unsigned hold; /* reached once this many holds have been released */
    block *through;
    gf_direction direction;
    unsigned char *host;
    size_t host_pitch;
    size_t run_count;
    gf_device_run runs[];
};

extern const gf_backend owned_backend;
extern const gf_image_table owned_images;

void owned_require(bool condition, const char *rule);
ferry_status owned_begin_call(void);
void *owned_new_object(size_t size);
void owned_free_object(void *object);

void owned_write_image(ferry_image *image, uint32_t level, const void *texels);
void owned_paint(ferry_image *image, const ferry_image_region *rectangle, const uint8_t rgba[4]);

#endif
