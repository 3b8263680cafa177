/* Wine's devices never fail, are never lost and cannot be held, and its "do not wait" waits. So the
 * rigs put functions of their own into Direct3D's method tables, which do all that on request and
 * count what a capture must not do. */
#ifndef TEST_D3D_SPY_H
#define TEST_D3D_SPY_H

#include "backends/d3d/common.h"
#include "rigs/rig.h"

#define CALL(...) assert_int_equal(GF_COM(__VA_ARGS__), S_OK)

/* Sends a method of all objects like this one to `spy_NAME`, and keeps the real one in `real_NAME`.
 */
#define SPY_ON(object, method, name)                                               \
    spy_replace((gf_function *)&(object)->lpVtbl->method, (gf_function)spy_##name, \
                (gf_function *)&real_##name)
void spy_replace(gf_function *slot, gf_function replacement, gf_function *real);
#define STOP_SPYING_ON(object, method, name)                                        \
    spy_replace((gf_function *)&(object)->lpVtbl->method, (gf_function)real_##name, \
                &(gf_function){0})

/* Defines both for a method that makes an object, and for one that only may fail. */
/* NOLINTBEGIN(bugprone-macro-parentheses): parameter lists */
#define SPY_METHOD(name, creates, parameters, arguments)          \
    static HRESULT(WINAPI *real_##name) parameters;               \
    static HRESULT WINAPI spy_##name parameters                   \
    {                                                             \
        spy.created += creates;                                   \
        return spy_fails() ? spy.failure : real_##name arguments; \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
#define MAKER(name, parameters, arguments) SPY_METHOD(name, 1, parameters, arguments)
#define FALLIBLE(name, parameters, arguments) SPY_METHOD(name, 0, parameters, arguments)

extern struct spy {
    atomic_size_t created; /* resources, queries, fences and command lists */
    atomic_size_t waits;   /* calls that would wait for a device which is busy */
    atomic_bool lost;
    HRESULT failure; /* what a fault gives */
} spy;

void spy_start(void *device);
bool spy_fails(void);
void spy_set_fault_source(bool (*fires)(void));
size_t spy_live_objects(void);
void spy_lose_device(void);

/* ---- For devices with one thread and one stream. A call on another thread aborts. ----
 *
 * A hold cannot stop such a stream. It keeps back the first query behind it, and behind each piece
 * of the application's work or copy of an image until its release. */

void spy_hold(int stream);
void spy_release(int stream);
void spy_note_work(void);

void spy_note_use(const void *resource);
void spy_note_end(const void *query);
/* What GetData() gives, for the device's own answer. */
HRESULT spy_answer(const void *query, HRESULT real);
/* Counts a wait unless a query behind the resource's last use has been seen to pass. */
void spy_note_read(const void *resource);
/* The same for a map, and whether to claim that the device is still drawing. */
bool spy_note_map(const void *resource, bool may_wait);

/* A rig, and what the tests of all versions need besides. */
typedef struct d3d_rig {
    rig base;
    /* Enqueues real work on an RGBA8 image, and a mark behind it. */
    void (*keep_busy)(ferry_image *image, unsigned rounds);
    bool (*is_busy)(void);
    const char *loss; /* the HRESULT that lose_device() causes */
} d3d_rig;

/* The table for a device with one stream, from functions that are named like its slots. */
#define SERIAL_RIG(title, starter, loss)           \
    {                                              \
        {.name = (title),                          \
         .start = (starter),                       \
         .stop = stop,                             \
         .attach = attach,                         \
         .write = write_buffer,                    \
         .read = read_buffer,                      \
         .fill = fill,                             \
         .finish = finish,                         \
         .wrap_new = wrap_new,                     \
         .hold = spy_hold,                         \
         .release = spy_release,                   \
         .write_image = write_image,               \
         .paint = paint,                           \
         .set_fault_source = spy_set_fault_source, \
         .live_objects = spy_live_objects,         \
         .lose_device = spy_lose_device},          \
            keep_busy, is_busy, loss               \
    }

#define D3D_RIG(table)                                         \
    __attribute__((constructor)) static void add_##table(void) \
    {                                                          \
        add_rig(&(table).base);                                \
    }

/* Notes an object for release_kept() to release. */
void *keep(void *object);
void release_kept(void);

ferry_image_info shape_of(ferry_image *image);

/* Under Wine, checks that a download is refused for Wine's sake, releases the image and gives true.
 */
bool is_refused_under_wine(ferry_image *image);

#endif
