#include "backend/backend.h"
#include "os/os.h"

extern const gf_backend gf_cuda_backend;
extern const gf_backend gf_hip_backend;
extern const gf_backend gf_opencl_backend;
extern const gf_backend gf_vulkan_backend;
extern const gf_backend gf_opengl_backend;
extern const gf_backend gf_d3d12_backend;
extern const gf_backend gf_d3d11_backend;
extern const gf_backend gf_d3d10_backend;
extern const gf_backend gf_d3d9_backend;

/* HIP has no images, so an AMD GPU is by default opened through an API that has. */
const gf_backend *const gf_backends[] = {&gf_cuda_backend,   &gf_opencl_backend, &gf_vulkan_backend,
                                         &gf_opengl_backend, &gf_d3d12_backend,  &gf_d3d11_backend,
                                         &gf_d3d10_backend,  &gf_d3d9_backend,   &gf_hip_backend};
const size_t gf_backend_count = GF_COUNT(gf_backends);
