add_suite(conversion)
target_link_libraries(conversion_suite PRIVATE m)

add_runs(conversion cuda-standin cuda standin auto)
if(NOT GPUFERRY_SANITIZE STREQUAL "thread")
  add_runs(conversion owned-standin owned software auto)
endif()

# Each of these tests compiles the kernel anew, and sanitizers cannot see into it.
if(NOT GPUFERRY_SANITIZE)
  add_runs(conversion pocl opencl software auto)
  add_runs(conversion lavapipe-discrete vulkan-discrete software auto)
  foreach(version "" -3.3 -es)
    add_runs(conversion llvmpipe${version} opengl${version} software auto)
    set_property(TEST conversion.llvmpipe${version}.auto APPEND PROPERTY ENVIRONMENT
                 GPUFERRY_STAGING=16M LP_NUM_THREADS=0)
  endforeach()
endif()

add_runs(conversion cuda-gpu cuda gpu auto auto+following)
foreach(rig opencl vulkan opengl opengl-es)
  add_runs(conversion ${rig}-gpu ${rig}-gpu gpu auto)
endforeach()
