#ifndef GF_DISJOINT_H
#define GF_DISJOINT_H

#include "object/context.h"

#include <gpuferry/pieces.h>

/* Refuses a batch in which two destinations overlap. Takes linear time. */
ferry_status gf_check_disjoint(const gf_device *device, gf_direction direction,
                               const ferry_piece *pieces, size_t count);

#endif
