/* Memory that another process can open. Functions that return int give 0 or an errno. */
#ifndef GF_SHARED_MEMORY_H
#define GF_SHARED_MEMORY_H

#include "os/os.h"

typedef struct gf_shared_memory {
    unsigned char *pages; /* NULL if there is none */
    size_t size;
    intptr_t handle;
    intptr_t sign_of_life; /* its creator's; 0 if the system gives none */
    bool removes_path;
    char path[256];
} gf_shared_memory;

/* Zeroed. If someone truncates its file, it reads as zeros again. With a NULL `path` it makes one
 * up, which no crash can leave behind. */
int gf_shared_memory_create(const char *path, size_t size, gf_shared_memory *memory);

/* With `claim` it is the caller's, until it is closed or the process ends. EBUSY if it is
 * another's.
 */
int gf_shared_memory_open(const char *path, bool claim, gf_shared_memory *memory);
bool gf_shared_memory_is_claimed(const gf_shared_memory *memory); /* for its creator */

/* For one who opened it, if its creator had a sign of life. Once the creator has gone, this removes
 * the path too. */
bool gf_shared_memory_is_abandoned(const gf_shared_memory *memory);

void gf_shared_memory_close(gf_shared_memory *memory);

#endif
