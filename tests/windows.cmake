# The tests of a Windows build. They run under Wine when it is CMAKE_CROSSCOMPILING_EMULATOR.
add_library(test_rigs OBJECT support/fixture.c rigs/rig.c rigs/cuda.c)
embed(test_rigs workloads_ptx ../cli/baselines/kernels/workloads.ptx)
add_sources(test_rigs rigs/d3d/*.c)
target_link_libraries(test_rigs PUBLIC test_support d3d9 d3d11 d3d12 d3dcompiler dxgi opengl32)

foreach(folder conformance conversion d3d d3d9 d3d11 d3d12 windows)
  add_suite(${folder})
endforeach()

foreach(folder d3d11 d3d12)
  target_sources(${folder}_suite PRIVATE conversion/reference.c)
endforeach()

# The linker's --wrap would also fail the allocations behind thread-local variables, which abort.
# So only the library's own calls are renamed.
add_suite(faults)
foreach(symbol malloc calloc realloc free)
  list(APPEND renames --redefine-sym ${symbol}=__wrap_${symbol})
  target_compile_definitions(faults_suite PRIVATE __real_${symbol}=${symbol})
endforeach()
add_custom_command(OUTPUT libfaulty.a DEPENDS gpuferry_static
  COMMAND ${CMAKE_OBJCOPY} ${renames} $<TARGET_FILE:gpuferry_static> libfaulty.a)
target_sources(faults_suite PRIVATE libfaulty.a)
target_link_options(faults_suite PRIVATE
  LINKER:--whole-archive,${CMAKE_CURRENT_BINARY_DIR}/libfaulty.a,--no-whole-archive)
set_property(TARGET faults_suite PROPERTY LINK_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/libfaulty.a)

foreach(rig d3d12 d3d11 d3d10 d3d9 d3d9ex)
  add_runs(conformance ${rig} ${rig} software auto)
  add_runs(d3d ${rig} ${rig} software auto)
endforeach()
add_runs(conformance d3d12 d3d12 software direct)
foreach(rig d3d9 d3d11 d3d12)
  add_runs(conversion ${rig} ${rig} software auto)
  add_runs(faults ${rig} ${rig} software auto)
  add_runs(${rig} own ${rig} software auto)
endforeach()
add_runs(d3d9 extended d3d9ex software auto)
add_runs(windows d3d12 d3d12 software auto)

# Wine's drivers are slow to allocate, and most tests attach anew.
get_property(checks DIRECTORY PROPERTY TESTS)
list(FILTER checks INCLUDE REGEX d3d)
set_property(TEST ${checks} APPEND PROPERTY ENVIRONMENT GPUFERRY_STAGING=8M)
# Wine's own command thread spins, and makes these three times as slow. The rest keep it.
list(FILTER checks INCLUDE REGEX "^(conformance.d3d(9|10)|conversion|faults)")
set_property(TEST ${checks} APPEND PROPERTY ENVIRONMENT WINE_D3D_CONFIG=csmt=0)

# In a folder of their own, so that no other program finds the stand-in.
add_library(cuda_standin SHARED)
add_sources(cuda_standin standin/cuda/*.c)
target_link_libraries(cuda_standin PRIVATE pthread)
set_target_properties(cuda_standin PROPERTIES PREFIX "" OUTPUT_NAME nvcuda RUNTIME_OUTPUT_DIRECTORY standin)
set_target_properties(conformance_suite PROPERTIES RUNTIME_OUTPUT_DIRECTORY standin)
add_runs(conformance cuda-standin cuda software auto)

add_executable(unload unload_windows.c)
target_include_directories(unload PRIVATE ${PROJECT_SOURCE_DIR}/include)
add_dependencies(unload gpuferry)

add_check(example.round_trip software round_trip)

if(CMAKE_CROSSCOMPILING)
  set(here ${CMAKE_CURRENT_SOURCE_DIR})
  add_check(exports software ${here}/windows/exports.sh $<TARGET_FILE:gpuferry>)
  add_check(manual software python3 -B ${here}/docs/snippets.py ${CMAKE_C_COMPILER}
            ${PROJECT_SOURCE_DIR}/docs/windows.md)
  add_check(command software python3 -B -m unittest discover -v -s ${here}/windows)
  # The capture examples draw the same scene.
  add_check(example.d3d11_capture software python3 -B ${here}/opengl/test_example.py)
  set_property(TEST command example.d3d11_capture APPEND PROPERTY ENVIRONMENT
    LAUNCHER=${CMAKE_CROSSCOMPILING_EMULATOR} PYTHONPATH=${here}/cli
    GPUFERRY=$<TARGET_FILE:gpuferry_cli> EXAMPLE=$<TARGET_FILE:d3d11_capture>)
endif()
