/* Finding the device that a person's words stand for. */
#ifndef GF_SELECTOR_H
#define GF_SELECTOR_H

#include "backend/backend.h"

typedef struct gf_selection {
    const gf_backend *backend;
    size_t index;
} gf_selection;

/* `text` is as for ferry_open_options.device, and may be NULL. Earlier back ends are preferred.
 * Text that names an API loads no other API's driver. */
ferry_status gf_select_device(const gf_backend *const *backends, size_t count, const char *text,
                              gf_selection *chosen);

#endif
