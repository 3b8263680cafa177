find_library(CMOCKA_LIBRARY cmocka REQUIRED)
find_path(CMOCKA_HEADERS cmocka.h REQUIRED)
include_directories(SYSTEM ${CMOCKA_HEADERS})
include_directories(. ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/drivers)

# Adds the C files that match the patterns to a target.
function(add_sources target)
  find_sources(sources ${ARGN})
  target_sources(${target} PRIVATE ${sources})
endfunction()

add_library(test_support OBJECT support/test.c support/pages_${platform}.c
            support/process_${platform}.c)
target_link_libraries(test_support PUBLIC gpuferry_static ${CMOCKA_LIBRARY} Threads::Threads)

# A program of the tests in one folder, which runs on a rig.
function(add_suite folder)
  add_executable(${folder}_suite)
  add_sources(${folder}_suite ${folder}/*.c)
  target_link_libraries(${folder}_suite PRIVATE test_rigs test_support)
endfunction()

set(gpu_suites ${CMAKE_CURRENT_BINARY_DIR}/suites.txt)
file(WRITE ${gpu_suites} "")

# `needs` is "software", "standin" (the CUDA one) or "gpu". Only a missing GPU makes a skip.
function(add_check name needs)
  add_test(NAME ${name} COMMAND ${ARGN})
  # LeakSanitizer guesses wrong about thread-local storage in libraries that were loaded late.
  set(environment "ASAN_OPTIONS=intercept_tls_get_addr=0:allocator_may_return_null=1"
      "LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/driver_leaks.txt:print_suppressions=0"
      "TSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/driver_races.txt")
  if(NOT needs STREQUAL "gpu")
    list(APPEND environment REQUIRE_RIG=1)
  endif()
  if(needs STREQUAL "gpu" AND TARGET ${ARGV2}) # for scripts/run-on-gpu
    list(JOIN ARGN " " words)
    file(APPEND ${gpu_suites} "${name} ${words}\n")
  endif()
  if(needs STREQUAL "standin")
    list(APPEND environment LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR}/standin)
  endif()
  set_tests_properties(${name} PROPERTIES
    LABELS ${needs} TIMEOUT 600 SKIP_RETURN_CODE 77 ENVIRONMENT "${environment}")
endfunction()

# Runs a suite on a rig, once for each route.
function(add_runs suite title rig needs)
  foreach(route ${ARGN})
    add_check(${suite}.${title}.${route} ${needs} ${suite}_suite ${rig} ${route})
  endforeach()
endfunction()

add_executable(unit_suite)
add_sources(unit_suite unit/*.c)
target_link_libraries(unit_suite PRIVATE test_support)
add_check(unit software unit_suite)

add_executable(copy_check unit/copy/check.c)
target_link_libraries(copy_check PRIVATE gpuferry_static)
add_check(copy software copy_check)

if(WIN32)
  include(windows.cmake)
  return()
endif()

add_library(cuda_standin_objects OBJECT)
add_sources(cuda_standin_objects standin/cuda/*.c)
foreach(folder standin standin_470)
  add_library(cuda_${folder} SHARED)
  target_link_libraries(cuda_${folder} PRIVATE cuda_standin_objects Threads::Threads)
  target_link_options(cuda_${folder} PRIVATE LINKER:-Bsymbolic-functions)
  set_target_properties(cuda_${folder} PROPERTIES
    OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${folder})
endforeach()
target_link_options(cuda_standin_470 PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/standin/cuda/470.map)

find_library(OPENCL_LIBRARY OpenCL REQUIRED)
add_library(test_rigs OBJECT support/fixture.c)
add_sources(test_rigs rigs/*.c standin/owned/*.c)
embed(test_rigs workloads_ptx ../cli/baselines/kernels/workloads.ptx)
embed(test_rigs workloads_cu ../cli/baselines/kernels/workloads.cu)
embed(test_rigs hip_prelude ../cli/baselines/kernels/prelude.hip)
embed(test_rigs workloads_cl ../cli/baselines/kernels/workloads.cl)
target_link_libraries(test_rigs PUBLIC test_support ${OPENCL_LIBRARY})

foreach(folder conformance faults cuda opencl)
  add_suite(${folder})
endforeach()
foreach(symbol malloc calloc realloc free mmap eventfd pthread_create pthread_join)
  target_link_options(faults_suite PRIVATE LINKER:--wrap=${symbol})
endforeach()

add_runs(conformance cuda-standin cuda standin auto direct auto+following direct+following
         driver+following)
add_runs(conformance pocl opencl software auto staged staged+following driver+following)
add_runs(conformance owned-standin owned software auto driver)
add_runs(conformance cuda-gpu cuda gpu auto direct auto+following direct+following
         driver+following)
add_runs(conformance opencl-gpu opencl-gpu gpu auto direct auto+following direct+following
         driver+following)
add_runs(faults cuda-standin cuda standin auto auto+following driver+following)
add_runs(faults pocl opencl software auto staged staged+following driver+following)
add_runs(faults owned-standin owned software auto driver)
add_runs(cuda standin cuda standin auto)
add_runs(cuda gpu cuda gpu auto)
add_runs(opencl pocl opencl software auto)
add_runs(opencl gpu opencl-gpu gpu auto)

file(GLOB apis CONFIGURE_DEPENDS */tests.cmake)
foreach(api ${apis})
  include(${api})
endforeach()

add_executable(traced traced.c)
target_link_libraries(traced PRIVATE gpuferry)
add_check(traced standin traced 1000)
set_property(TEST traced APPEND PROPERTY ENVIRONMENT GPUFERRY_TRACE=trace.json)

add_executable(unload unload.c)
target_include_directories(unload PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(unload PRIVATE ${CMAKE_DL_LIBS})
add_check(unload standin unload $<TARGET_FILE:gpuferry>)

find_package(CUDAToolkit QUIET)
if(CUDAToolkit_FOUND)
  add_executable(cuda_declarations cuda/toolkit/declarations.c)
  target_link_libraries(cuda_declarations PRIVATE CUDA::toolkit)
  add_check(cuda.declarations software cuda_declarations)
  add_executable(cuda_runtime cuda/toolkit/runtime.c)
  target_link_libraries(cuda_runtime PRIVATE test_support CUDA::cudart_static)
  add_check(cuda.runtime gpu cuda_runtime)
else()
  add_check(cuda.toolkit gpu sh -c "echo 'The CUDA toolkit is not installed.' && exit 77")
endif()

# These build or run whole programs of their own, which sanitizers would only slow.
if(NOT GPUFERRY_SANITIZE)
  foreach(script install minimal_build arm_copy)
    add_check(${script} software ${CMAKE_CURRENT_SOURCE_DIR}/builds/${script}.sh ${PROJECT_BINARY_DIR})
  endforeach()
  add_executable(glx_close glx/close.c)
  target_link_libraries(glx_close PRIVATE gpuferry GL X11)
  add_check(glx software ${PROJECT_SOURCE_DIR}/scripts/with-display $<TARGET_FILE:glx_close>)
endif()
if(NOT GPUFERRY_SANITIZE STREQUAL "thread")
  add_check(command standin python3 -B -m unittest discover -v -s ${CMAKE_CURRENT_SOURCE_DIR}/cli)
  set_property(TEST command APPEND PROPERTY ENVIRONMENT GPUFERRY=$<TARGET_FILE:gpuferry_cli>
               TRACED=$<TARGET_FILE:traced>)
  set_property(TEST command PROPERTY COST 60) # the longest, so it starts first
endif()

# Each example checks its own result.
add_check(example.round_trip software round_trip)
add_check(example.opencl_pipeline software opencl_pipeline)
add_check(example.opencl_reads software opencl_reads)
if(TARGET cuda_example)
  add_check(example.cuda_stream gpu ${PROJECT_BINARY_DIR}/examples/cuda_stream)
  file(APPEND ${gpu_suites} "example.cuda_stream cuda_stream\n")
endif()
