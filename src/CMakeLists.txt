add_library(gpuferry_objects OBJECT backends/registry.c)
target_include_directories(gpuferry_objects
  BEFORE PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/drivers .)
if(WIN32)
  # GCC cannot align Windows' stack for wide vectors, which unoptimised code would put there.
  set_source_files_properties(copy/kernels.c PROPERTIES COMPILE_OPTIONS -O2)
else()
  target_compile_options(gpuferry_objects PRIVATE -fno-semantic-interposition)
  if(BUILD_SHARED_LIBS) # exports.map chooses what is exported, even where a parent hides symbols
    target_compile_options(gpuferry_objects PRIVATE -fvisibility=default)
  endif()
endif()

function(gpuferry_add_folder folder)
  gpuferry_find_sources(sources ${folder}/*.c)
  list(FILTER sources EXCLUDE REGEX "/absent(_posix|_windows)?\\.c$")
  target_sources(gpuferry_objects PRIVATE ${sources})
endfunction()

# A back end that is left out keeps its symbols, and says why it is absent.
function(gpuferry_add_backend name title header package)
  string(TOUPPER ${name} option)
  set(headers GPUFERRY_${option}_HEADERS)
  find_path(${headers} ${header})
  gpuferry_choose(${option} "the ${title} back end" "${${headers}}" "${header} (Debian: ${package})")
  if(included)
    gpuferry_add_folder(backends/${name})
    target_sources(gpuferry_objects PRIVATE api/native/${name}.c)
    target_include_directories(gpuferry_objects SYSTEM PRIVATE ${${headers}})
  else()
    target_sources(gpuferry_objects PRIVATE backends/${name}/absent.c)
    unset(${headers} CACHE) # the command and the launcher go by it
  endif()
endfunction()

foreach(folder os os/${platform} trace base copy backend backends/cuda backends/hip object transfer
        inline engine image pipeline share ring api)
  gpuferry_add_folder(${folder})
endforeach()
gpuferry_find_sources(sources api/native/cuda*.c api/native/hip.c)
target_sources(gpuferry_objects PRIVATE ${sources})
# These two share their code, so one that is left out only never loads its driver.
foreach(api CUDA HIP)
  gpuferry_choose(${api} "the ${api} back end" TRUE "")
  if(NOT included)
    target_compile_definitions(gpuferry_objects PRIVATE GF_WITHOUT_${api})
  endif()
endforeach()
gpuferry_add_backend(opencl OpenCL CL/cl.h opencl-c-headers)
gpuferry_add_backend(vulkan Vulkan vulkan/vulkan_core.h libvulkan-dev)
gpuferry_add_backend(opengl OpenGL EGL/egl.h libegl-dev)
gpuferry_choose(DIRECT3D "Direct3D" "${WIN32}" Windows)
if(included)
  gpuferry_find_sources(sources api/native/d3d*.c)
  target_sources(gpuferry_objects PRIVATE ${sources})
  foreach(folder d3d d3d9 d3d11 d3d12)
    gpuferry_add_folder(backends/${folder})
  endforeach()
else()
  gpuferry_find_sources(sources backends/d3d/absent*.c)
  target_sources(gpuferry_objects PRIVATE ${sources})
endif()

gpuferry_embed(gpuferry_objects gf_cuda_ptx backends/cuda/kernels/kernels.ptx)
gpuferry_embed(gpuferry_objects gf_opencl_source backends/opencl/kernels.cl)

# OpenGL and OpenCL compile the conversion from its text, and CUDA from PTX.
gpuferry_embed(gpuferry_objects gf_conversion_glsl copy/conversion.glsl)
gpuferry_embed(gpuferry_objects gf_conversion_math copy/conversion_math.h)
gpuferry_embed(gpuferry_objects gf_conversion_kernel copy/conversion_kernel.h)
gpuferry_embed(gpuferry_objects gf_conversion_ptx backends/cuda/kernels/convert.ptx)

# At -O2, which distributions choose, GCC would vectorise none of its loops.
if(NOT GPUFERRY_SANITIZE)
  set_source_files_properties(copy/conversion.c
    PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O3>)
endif()

find_path(GPUFERRY_NVTX_HEADERS nvtx3/nvToolsExt.h PATHS /usr/local/cuda/include)
gpuferry_choose(NVTX "NVTX" "${GPUFERRY_NVTX_HEADERS}" "nvtx3/nvToolsExt.h from the CUDA toolkit")
if(included)
  set_source_files_properties(trace/nvtx.c PROPERTIES COMPILE_DEFINITIONS GF_WITH_NVTX
    COMPILE_OPTIONS "-idirafter;${GPUFERRY_NVTX_HEADERS}")
endif()

# `gpuferry` follows BUILD_SHARED_LIBS, and `gpuferry_static` is always static.
if(BUILD_SHARED_LIBS)
  add_library(gpuferry SHARED $<TARGET_OBJECTS:gpuferry_objects>)
  add_library(gpuferry_static STATIC $<TARGET_OBJECTS:gpuferry_objects>)
  if(NOT is_top_level)
    set_target_properties(gpuferry_static PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
  set(libraries gpuferry gpuferry_static)
else()
  add_library(gpuferry STATIC $<TARGET_OBJECTS:gpuferry_objects>)
  add_library(gpuferry_static INTERFACE)
  target_link_libraries(gpuferry_static INTERFACE gpuferry)
  set(libraries gpuferry)
endif()
add_library(gpuferry::gpuferry ALIAS gpuferry)
add_library(gpuferry::gpuferry_static ALIAS gpuferry_static)

foreach(library ${libraries})
  target_include_directories(${library} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${library} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  set_target_properties(${library} PROPERTIES OUTPUT_NAME gpuferry)
  if(is_top_level)
    set_target_properties(${library} PROPERTIES
      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  endif()
  if(NOT WIN32)
    # After a dlclose() our threads may still be running this code. A static library passes the
    # option on to the plug-in that it becomes a part of.
    target_link_libraries(${library} PRIVATE -Wl,-z,nodelete)
  endif()
endforeach()

if(BUILD_SHARED_LIBS)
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
  else()
    target_link_options(gpuferry PRIVATE LINKER:-Bsymbolic-functions)
  endif()
endif()
