/* For a build without OpenCL's headers. */
#include "lookup.h"

hook *const opencl_hooks[] = {NULL};
