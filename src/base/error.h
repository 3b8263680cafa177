/* The thread's last error, and the log that GPUFERRY_LOG turns on. */
#ifndef GF_ERROR_H
#define GF_ERROR_H

#include "os/os.h"

#include <gpuferry/gpuferry.h>

#define GF_MESSAGE_MAX 320
#define GF_PRINTF(format_index) \
    __attribute__((format(GF_PRINTF_STYLE, format_index, (format_index) + 1)))

/* Sets ferry_last_error(), which may itself be an argument. */
GF_PRINTF(1) void gf_set_error(const char *format, ...);

/* Sets ferry_last_error() and yields `status`. */
#define gf_fail(status, ...) (gf_set_error(__VA_ARGS__), (status))

/* Returns from the calling function unless `call` gives FERRY_OK. */
#define GF_TRY(call)                 \
    do {                             \
        ferry_status tried = (call); \
        if (tried != FERRY_OK)       \
            return tried;            \
    } while (0)

/* Returns from the calling function if a pointer argument is NULL. */
#define GF_REQUIRE(argument)                                                              \
    do {                                                                                  \
        if (!(argument))                                                                  \
            return gf_fail(FERRY_ERROR_INVALID, "%s: `%s` is NULL", __func__, #argument); \
    } while (0)

static inline ferry_status gf_out_of_memory(const char *purpose)
{
    return gf_fail(FERRY_ERROR_NO_MEMORY, "out of host memory for %s", purpose);
}

typedef enum gf_log_level {
    GF_LOG_OFF,
    GF_LOG_ERROR, /* operations that fail after they were accepted */
    GF_LOG_INFO,  /* contexts, and slow routes that they fall back on */
    GF_LOG_DEBUG  /* every transfer */
} gf_log_level;

void gf_log_set_level(gf_log_level level);
GF_PRINTF(2) void gf_log(gf_log_level level, const char *format, ...);

#endif
