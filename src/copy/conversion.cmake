# OpenGL and OpenCL compile the conversion from its text, and CUDA from PTX.
embed(gpuferry_objects gf_conversion_glsl ${CMAKE_CURRENT_LIST_DIR}/conversion.glsl)
embed(gpuferry_objects gf_conversion_math ${CMAKE_CURRENT_LIST_DIR}/conversion_math.h)
embed(gpuferry_objects gf_conversion_kernel ${CMAKE_CURRENT_LIST_DIR}/conversion_kernel.h)
embed(gpuferry_objects gf_conversion_ptx ${PROJECT_SOURCE_DIR}/src/backends/cuda/kernels/convert.ptx)
