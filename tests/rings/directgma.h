/* Adds DirectGMA to PoCL, with an aperture of 128 MiB, and aborts when one of its rules is broken.
 */
#ifndef TEST_RINGS_DIRECTGMA_H
#define TEST_RINGS_DIRECTGMA_H

#include "backends/opencl/driver.h"

void directgma_add(gf_opencl_driver *driver);
void directgma_write(uint64_t bus_address, const void *bytes, size_t size);

#endif
