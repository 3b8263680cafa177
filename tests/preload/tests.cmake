# A sanitized launcher would have to be the first library of every program, so these run without.
if(GPUFERRY_SANITIZE)
  return()
endif()

# The stand-in driver, with the definitions in preload/cuda/driver.c in front of its own.
add_library(run_standin_objects OBJECT preload/cuda/driver.c)
foreach(age current 470 old)
  add_library(run_standin_${age} SHARED
              $<TARGET_OBJECTS:run_standin_objects> $<TARGET_OBJECTS:cuda_standin_objects>)
  target_link_libraries(run_standin_${age} PRIVATE Threads::Threads)
  target_link_options(run_standin_${age} PRIVATE LINKER:-Bsymbolic-functions LINKER:-z,muldefs)
  set_target_properties(run_standin_${age} PROPERTIES LINKER_LANGUAGE C
    OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY preload/${age})
endforeach()
target_link_options(run_standin_470 PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/standin/cuda/470.map)
set_property(TARGET run_standin_old PROPERTY LINK_DEPENDS
             ${CMAKE_CURRENT_LIST_DIR}/cuda/old_driver.map)
target_link_options(run_standin_old PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/cuda/old_driver.map)

add_executable(cuda_program preload/program.c preload/cuda/scenarios.c preload/cuda/random.c)
embed(cuda_program workloads_ptx ../cli/baselines/kernels/workloads.ptx)
target_link_libraries(cuda_program PRIVATE run_standin_current Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(cuda_program PROPERTIES SKIP_BUILD_RPATH ON)
add_library(cuda_interposer MODULE preload/cuda/interposer.c)
target_link_libraries(cuda_interposer PRIVATE ${CMAKE_DL_LIBS})

add_library(opencl_program_objects OBJECT
            preload/program.c preload/opencl/scenarios.c preload/opencl/random.c)
embed(opencl_program_objects workloads_cl ../cli/baselines/kernels/workloads.cl)
target_link_libraries(opencl_program_objects PUBLIC ${OPENCL_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS})
add_executable(opencl_program)
add_library(opencl_plugin MODULE)
target_link_libraries(opencl_program PRIVATE opencl_program_objects)
target_link_libraries(opencl_plugin PRIVATE opencl_program_objects)
add_library(opencl_card_layer MODULE preload/opencl/layer.c)
target_link_libraries(opencl_card_layer PRIVATE Threads::Threads)

add_executable(sanitized_program preload/sanitized.c)
target_compile_options(sanitized_program PRIVATE -fsanitize=address)
target_link_options(sanitized_program PRIVATE -fsanitize=address)

# It loads the runtime that HIP_LIBRARY names, or the newest. ../hip/tests.cmake has linked forms.
add_executable(hip_program preload/program.c preload/hip/scenarios.c preload/hip/random.c)
target_link_libraries(hip_program PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
add_library(waiting_library MODULE preload/waiting_library.c)
add_library(copying_library MODULE preload/copying_library.c)
target_link_libraries(copying_library PRIVATE ${CMAKE_DL_LIBS})

set(compiled hip_program run_standin_objects cuda_program cuda_interposer opencl_program_objects)
find_package(CUDAToolkit QUIET)
if(CUDAToolkit_FOUND)
  add_library(run_declarations OBJECT cuda/toolkit/launcher.c)
  target_link_libraries(run_declarations PRIVATE CUDA::toolkit)
  list(APPEND compiled run_declarations)
endif()
foreach(target ${compiled})
  target_include_directories(${target} BEFORE PRIVATE preload ${PROJECT_SOURCE_DIR}/preload)
endforeach()

function(add_run_check name needs script)
  add_check(run.${name} ${needs} python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/preload/${script}
            $<TARGET_FILE:gpuferry_cli> $<TARGET_FILE:cuda_program>)
endfunction()
add_run_check(process software test_process.py)
add_run_check(standin software test_run.py)
set_property(TEST run.standin APPEND PROPERTY ENVIRONMENT
             LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR}/preload/current)
set_property(TEST run.standin PROPERTY LABELS standin)
add_run_check(gpu gpu test_run.py)
add_run_check(hip-gpu gpu test_hip.py)
add_run_check(pocl software test_opencl.py)
add_run_check(opencl-gpu gpu test_opencl.py)
add_run_check(torch gpu test_torch.py)
