#include "copy/span_job.h"

void gf_span_job_copy(gf_job *base, size_t offset, size_t size)
{
    const gf_span_job *job = (gf_span_job *)base;
    if (job->style.populate)
        gf_pages_populate((void *)(job->spans->items->base + job->start + offset), size);
    gf_spans_copy(job->spans, job->start + offset, size, job->packed + offset, job->packing,
                  job->style.stores);
}
