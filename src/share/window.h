#ifndef GF_SHARE_WINDOW_H
#define GF_SHARE_WINDOW_H

#include "share/proof.h"

struct ferry_share {
    gf_resource resource;
    unsigned char *memory;
    size_t size;
    void *own_pages; /* from gf_pages_alloc() */
    gf_mapping mapping;
    ferry_share_options options; /* with no default left */

    /* The window. `shared.memory` is NULL for a mirror. */
    gf_shared shared;
    ferry_buffer *buffer;
    gf_finding finding;
};

static inline size_t gf_window_offset(const ferry_share *share)
{
    return (size_t)(share->shared.host - share->memory);
}

/* ---- window.c. Inside a call. ---- */

/* Gives the share a window at `offset`, in the best way that its policy allows. */
ferry_status gf_window_open(gf_call *call, ferry_share *share, size_t offset);
/* The same with memory from the back end's allocate(), if it has any that is in place. */
ferry_status gf_window_allocate(gf_call *call, ferry_share *share);
ferry_status gf_window_close(gf_call *call, ferry_share *share);

#endif
