# OpenGL and OpenCL compile the conversion from its text, and CUDA from PTX.
embed(gpuferry_objects gf_conversion_glsl ${CMAKE_CURRENT_LIST_DIR}/conversion.glsl)
embed(gpuferry_objects gf_conversion_math ${CMAKE_CURRENT_LIST_DIR}/conversion_math.h)
embed(gpuferry_objects gf_conversion_kernel ${CMAKE_CURRENT_LIST_DIR}/conversion_kernel.h)
embed(gpuferry_objects gf_conversion_ptx ${PROJECT_SOURCE_DIR}/src/backends/cuda/kernels/convert.ptx)

# At -O2, which distributions choose, GCC would vectorise none of its loops.
if(NOT GPUFERRY_SANITIZE)
  set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/conversion.c
    TARGET_DIRECTORY gpuferry_objects PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O3>)
endif()
