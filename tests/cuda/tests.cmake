# The suites on the machines that the stand-in can be. Sanitizers would only repeat themselves.
function(add_machine_run suite machine route filter)
  set(name ${suite}.${machine}.${route})
  add_check(${name} standin ${suite}_suite cuda ${route})
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT
    CUDA_STANDIN_PROFILE=${machine} TEST_FILTER=${filter})
  if(machine STREQUAL "jetson") # on JetPack 5
    set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT
      LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR}/standin_470)
  endif()
endfunction()

if(NOT GPUFERRY_SANITIZE)
  foreach(machine wsl grace confidential no-memory-operations)
    add_machine_run(cuda ${machine} auto machine_*)
  endforeach()
  foreach(machine jetson maxwell no-ptx-compiler)
    add_machine_run(cuda ${machine} auto *)
    add_machine_run(conformance ${machine} auto *)
  endforeach()
  add_machine_run(conformance grace auto+following *)
  add_machine_run(conformance confidential auto+following *)
endif()
