find_library(OPENCL_LIBRARY OpenCL REQUIRED)
foreach(example opencl_pipeline opencl_reads)
  add_executable(${example} kernels/${example}.c)
  target_link_libraries(${example} PRIVATE gpuferry::gpuferry ${OPENCL_LIBRARY})
endforeach()

# One command, since CMake's CUDA language would pass this project's C warnings to nvcc.
find_program(NVCC nvcc PATHS /usr/local/cuda/bin)
if(NVCC AND NOT GPUFERRY_SANITIZE)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/kernels/cuda_stream.cu)
  add_custom_command(OUTPUT cuda_stream DEPENDS ${source} gpuferry
    COMMAND ${NVCC} -Werror all-warnings -o cuda_stream ${source} -I${PROJECT_SOURCE_DIR}/include
            -L${PROJECT_BINARY_DIR} -lgpuferry -Xlinker -rpath=${PROJECT_BINARY_DIR})
  add_custom_target(cuda_example ALL DEPENDS cuda_stream)
endif()
