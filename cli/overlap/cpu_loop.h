/* What downloads cost a memory-bound loop on one core. */
#ifndef CLI_CPU_LOOP_H
#define CLI_CPU_LOOP_H

#include "baselines/test_data.h"
#include "overlap/overlap.h"

void cpu_loop_measure(const test_data *pinned, const test_data *pageable,
                      double speeds[CPU_COMPANY_COUNT]);

#endif
