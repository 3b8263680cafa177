/* A job that packs or unpacks a range of host spans. */
#ifndef GF_SPAN_JOB_H
#define GF_SPAN_JOB_H

#include "copy/pool.h"
#include "copy/spans.h"

/* How a transfer's CPU copies are best done. */
typedef struct gf_copy_style {
    size_t portion;
    unsigned workers;
    gf_stores stores;
    bool populate; /* the spans are untouched pages: fault each portion in with one call */
} gf_copy_style;

typedef struct gf_span_job {
    gf_job job;
    const gf_spans *spans;
    size_t start;
    unsigned char *packed;
    gf_packing packing;
    gf_copy_style style;
} gf_span_job;

/* The `copy` of such a job. */
void gf_span_job_copy(gf_job *job, size_t offset, size_t size);

#endif
