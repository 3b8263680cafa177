add_library(gpuferry_objects OBJECT backends/registry.c)
target_include_directories(gpuferry_objects PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/drivers .)
if(WIN32)
  # GCC cannot align Windows' stack for wide vectors, which unoptimised code would put there.
  set_source_files_properties(copy/kernels.c PROPERTIES COMPILE_OPTIONS -O2)
else()
  target_compile_options(gpuferry_objects PRIVATE -fno-semantic-interposition)
endif()

function(add_folder folder)
  find_sources(sources ${folder}/*.c)
  list(FILTER sources EXCLUDE REGEX "/absent\\.c$")
  target_sources(gpuferry_objects PRIVATE ${sources})
endfunction()

# A back end whose header is missing keeps its symbols, and says why it is absent.
function(add_backend name header package)
  string(TOUPPER "GPUFERRY_${name}_HEADERS" headers)
  find_path(${headers} ${header})
  if(${headers})
    add_folder(backends/${name})
    target_sources(gpuferry_objects PRIVATE api/native/${name}.c)
    target_include_directories(gpuferry_objects SYSTEM PRIVATE ${${headers}})
  else()
    message(STATUS "Leaving out the ${name} back end: ${header} is missing (Debian: ${package})")
    target_sources(gpuferry_objects PRIVATE backends/${name}/absent.c)
  endif()
endfunction()

foreach(folder os os/${platform} trace base copy backend backends/cuda backends/hip object transfer
        inline engine image pipeline share ring api)
  add_folder(${folder})
endforeach()
find_sources(sources api/native/cuda*.c api/native/hip.c api/native/d3d*.c)
target_sources(gpuferry_objects PRIVATE ${sources})
add_backend(opencl CL/cl.h opencl-c-headers)
add_backend(vulkan vulkan/vulkan_core.h libvulkan-dev)
add_backend(opengl EGL/egl.h libegl-dev)
if(WIN32)
  foreach(folder d3d d3d9 d3d11 d3d12)
    add_folder(backends/${folder})
  endforeach()
else()
  target_sources(gpuferry_objects PRIVATE backends/d3d/absent.c)
endif()

embed(gpuferry_objects gf_cuda_ptx backends/cuda/kernels/kernels.ptx)
embed(gpuferry_objects gf_opencl_source backends/opencl/kernels.cl)

# OpenGL and OpenCL compile the conversion from its text, and CUDA from PTX.
embed(gpuferry_objects gf_conversion_glsl copy/conversion.glsl)
embed(gpuferry_objects gf_conversion_math copy/conversion_math.h)
embed(gpuferry_objects gf_conversion_kernel copy/conversion_kernel.h)
embed(gpuferry_objects gf_conversion_ptx backends/cuda/kernels/convert.ptx)

# At -O2, which distributions choose, GCC would vectorise none of its loops.
if(NOT GPUFERRY_SANITIZE)
  set_source_files_properties(copy/conversion.c
    PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O3>)
endif()

find_path(GPUFERRY_NVTX_HEADERS nvtx3/nvToolsExt.h PATHS /usr/local/cuda/include)
if(GPUFERRY_NVTX_HEADERS)
  set_source_files_properties(trace/nvtx.c PROPERTIES COMPILE_DEFINITIONS GF_WITH_NVTX
    COMPILE_OPTIONS "-idirafter;${GPUFERRY_NVTX_HEADERS}")
else()
  message(STATUS "Leaving out NVTX ranges: nvtx3/nvToolsExt.h is missing (it is in the CUDA toolkit)")
endif()

add_library(gpuferry SHARED $<TARGET_OBJECTS:gpuferry_objects>)
add_library(gpuferry_static STATIC $<TARGET_OBJECTS:gpuferry_objects>)
foreach(library gpuferry gpuferry_static)
  add_library(gpuferry::${library} ALIAS ${library})
  target_include_directories(${library} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${library} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  set_target_properties(${library} PROPERTIES
    OUTPUT_NAME gpuferry
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
    ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endforeach()

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(gpuferry PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${exports})
target_link_options(gpuferry PRIVATE LINKER:--version-script=${exports})
if(WIN32)
  # MSVC makes its import library from the .def file.
  set(definitions ${PROJECT_BINARY_DIR}/libgpuferry.def)
  target_link_options(gpuferry PRIVATE LINKER:--export-all-symbols,--output-def,${definitions})
  add_custom_command(TARGET gpuferry POST_BUILD COMMAND
    ${CMAKE_COMMAND} -DDEFINITIONS=${definitions} -P ${PROJECT_SOURCE_DIR}/cmake/name-exports.cmake)
  install(FILES ${definitions} TYPE LIB)
else()
  # nodelete: after a dlclose() our threads may still be running this code.
  target_link_options(gpuferry PRIVATE LINKER:-z,nodelete LINKER:-Bsymbolic-functions)
endif()
