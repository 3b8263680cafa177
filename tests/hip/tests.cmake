add_suite(hip)
foreach(suite conformance cuda hip rings shares)
  add_runs(${suite} hip-gpu hip gpu auto)
endforeach()
add_runs(conformance hip-gpu hip gpu direct auto+following)

# `scripts/test amd` sets these.
option(GPUFERRY_AMD_TESTS "Run AMD's HIP runtimes over a stand-in for HSA" OFF)
set(GPUFERRY_HIP_6 "" CACHE FILEPATH "A libamdhip64.so.6, to test beside the system's ROCm 5")
if(NOT GPUFERRY_AMD_TESTS)
  return()
endif()

add_library(hsa_standin SHARED standin/cuda/host_posix.c)
add_sources(hsa_standin standin/hsa/*.c)
target_link_libraries(hsa_standin PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(hsa_standin PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/standin/hsa/exports.map)
set_target_properties(hsa_standin PROPERTIES
  OUTPUT_NAME hsa-runtime64 SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY hsa)

# gpuferry finds ROCm 5 by its name, and ROCm 6 because it is loaded, as a framework's would be.
function(add_amd_check name major settings)
  if(major EQUAL 6 AND NOT GPUFERRY_HIP_6)
    return()
  endif()
  add_check(amd.${major}.${name} amd ${ARGN})
  set(preloaded $<TARGET_FILE:hsa_standin>)
  if(major EQUAL 6)
    string(APPEND preloaded ":${GPUFERRY_HIP_6}")
  endif()
  set_property(TEST amd.${major}.${name} APPEND PROPERTY ENVIRONMENT
    LD_PRELOAD=${preloaded} HIP_MAJOR=${major} HSA_STANDIN=${settings} GPUFERRY=$<TARGET_FILE:gpuferry_cli>
    PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/cli
    ROC_AQL_QUEUE_SIZE=4096 HSA_KERNARG_POOL_SIZE=262144) # so that a stream is quick to make
endfunction()

foreach(suite conformance cuda hip rings shares)
  add_amd_check(${suite} 5 "" ${suite}_suite hip auto)
  add_amd_check(${suite} 6 "" ${suite}_suite hip auto)
endforeach()
add_amd_check(faults 5 "" env TEST_FILTER=*_a_transfer_* $<TARGET_FILE:faults_suite> hip auto)
add_amd_check(faults 6 same-address faults_suite hip auto)
add_amd_check(beside-pocl 5 "" bash ${CMAKE_CURRENT_LIST_DIR}/beside_pocl.sh)
add_amd_check(apu 6 apu,same-address env TEST_FILTER=machine_* $<TARGET_FILE:cuda_suite> hip auto)
add_amd_check(command 6 apu python3 -B ${CMAKE_CURRENT_LIST_DIR}/test_command.py)

# The launcher, on a program that is linked to the runtime, and on the same as a plug-in.
function(add_amd_launcher_check major runtime)
  add_executable(hip_program_${major})
  add_library(hip_plugin_${major} MODULE)
  foreach(target hip_program_${major} hip_plugin_${major})
    target_link_libraries(${target} PRIVATE hip_linked_objects ${runtime})
    target_link_options(${target} PRIVATE LINKER:--allow-shlib-undefined)
  endforeach()
  add_check(amd.${major}.run amd python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/preload/test_hip.py
            $<TARGET_FILE:gpuferry_cli> $<TARGET_FILE:hip_program>)
  set_property(TEST amd.${major}.run APPEND PROPERTY ENVIRONMENT
    LD_PRELOAD=$<TARGET_FILE:hsa_standin> HIP_MAJOR=${major} HIP_LIBRARY=${runtime} HSA_STANDIN=
    ROC_AQL_QUEUE_SIZE=4096 HSA_KERNARG_POOL_SIZE=262144)
endfunction()
if(NOT GPUFERRY_SANITIZE)
  add_library(hip_linked_objects OBJECT
              preload/program.c preload/hip/scenarios.c preload/hip/random.c)
  target_compile_definitions(hip_linked_objects PRIVATE LINKED)
  target_include_directories(hip_linked_objects BEFORE PRIVATE preload ${PROJECT_SOURCE_DIR}/preload)
  target_link_libraries(hip_linked_objects PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
  find_library(HIP_5_LIBRARY libamdhip64.so.5 REQUIRED)
  add_amd_launcher_check(5 ${HIP_5_LIBRARY})
  if(GPUFERRY_HIP_6)
    add_amd_launcher_check(6 ${GPUFERRY_HIP_6})
  endif()
endif()

add_check(amd.declarations amd ${CMAKE_C_COMPILER} -std=c11 -fsyntax-only
          -I${PROJECT_SOURCE_DIR}/drivers ${CMAKE_CURRENT_LIST_DIR}/headers/declarations.c)
