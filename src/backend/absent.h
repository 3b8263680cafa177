/* For a file that is built in place of a back end that is left out. It keeps the public
 * symbols, so that programs still link. */
#ifndef GF_ABSENT_H
#define GF_ABSENT_H

#include "backend/backend.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

/* Defines the back end, and then a function that refuses or one that gives no handle. */
#define GF_ABSENT_BACKEND(api, title)                                                      \
    static ferry_status describe(size_t index, ferry_device_info *info)                    \
    {                                                                                      \
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "this gpuferry was built without " title); \
    }                                                                                      \
    const gf_backend gf_##api##_backend = {.name = #api, .describe = describe};
#define GF_REFUSES(name, ...)      \
    ferry_status name(__VA_ARGS__) \
    {                              \
        return describe(0, NULL);  \
    }
#define GF_GIVES_NONE(type, name, ...) \
    type name(__VA_ARGS__)             \
    {                                  \
        return 0;                      \
    }

#endif
