/* Reading what the user passes in: public structs that can grow, flags, and words and numbers. */
#ifndef GF_OPTIONS_H
#define GF_OPTIONS_H

#include "base/error.h"

#include <stdbool.h>

/* Reads the caller's struct, or NULL, into ours. `oldest` is the size it was first released with:
 * when a struct grows, its callers keep passing that. Fields that the caller lacks become zero. */
ferry_status gf_read_struct(void *ours, size_t size, const void *theirs, size_t oldest,
                            const char *type);
/* Writes as much of our struct as the caller's has room for, and zeroes what we do not know. */
ferry_status gf_write_struct(void *theirs, const void *ours, size_t size, size_t oldest,
                             const char *type);

#define GF_READ_STRUCT(type, ours, theirs) \
    gf_read_struct(ours, sizeof(type), theirs, sizeof(type), #type)
#define GF_WRITE_STRUCT(type, theirs, ours) \
    gf_write_struct(theirs, ours, sizeof(type), sizeof(type), #type)

ferry_status gf_check_flags(uint64_t flags, uint64_t known, const char *name);
ferry_status gf_check_no_extension(const ferry_extension *next, const char *type);
ferry_status gf_check_route(ferry_route route, const char *name);
/* Refuses a host range that is NULL or wraps around the address space. */
ferry_status gf_check_host_range(const void *host, size_t size);

extern const char *const gf_route_names[FERRY_ROUTE_DRIVER + 1];

/* A variable's value, or NULL if it is unset or blank. */
const char *gf_variable(const char *name);

/* Whether `text` is `word`, but for case and surrounding spaces. */
bool gf_is_word(const char *text, size_t length, const char *word);

/* Reads digits with spaces around them. */
bool gf_parse_count(const char *text, size_t largest, size_t *count);

#endif
