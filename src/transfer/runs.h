/* Turns a packed range of a transfer into the copies that back ends take. */
#ifndef GF_RUNS_H
#define GF_RUNS_H

#include "object/op.h"

/* For staging: the most bytes from `start`, up to `wanted`, that make at most `most_runs` runs on
 * the device, and then the copy of such a range, with its runs in `runs`. */
size_t gf_runs_fit(const gf_transfer *transfer, size_t start, size_t wanted, size_t most_runs);
gf_copy gf_runs_staged(const gf_transfer *transfer, size_t start, size_t size, gf_device_run *runs,
                       const gf_pinned *staging, size_t offset);

/* For the user's own memory: the longest copy from `start`, up to `wanted` bytes, that is one run
 * on both sides. */
gf_copy gf_runs_in_place(const gf_transfer *transfer, size_t start, size_t wanted,
                         gf_device_run *run);

#endif
