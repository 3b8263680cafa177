find_sources(sources *.c */*.c)
if(TARGET gpuferry_preload)
  list(FILTER sources EXCLUDE REGEX "/run/absent_posix\\.c$")
else()
  list(FILTER sources EXCLUDE REGEX "/run/(run|report|reporter)_posix\\.c$")
endif()
add_executable(gpuferry_cli ${sources})
set_target_properties(gpuferry_cli PROPERTIES
  OUTPUT_NAME gpuferry RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

target_include_directories(gpuferry_cli PRIVATE . ${PROJECT_SOURCE_DIR}/drivers)
target_link_libraries(gpuferry_cli PRIVATE gpuferry Threads::Threads m ${CMAKE_DL_LIBS})

embed(gpuferry_cli workloads_ptx baselines/kernels/workloads.ptx)
embed(gpuferry_cli workloads_cl baselines/kernels/workloads.cl)

file(RELATIVE_PATH library_from_command ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(gpuferry_cli PROPERTIES
  BUILD_RPATH_USE_ORIGIN ON INSTALL_RPATH $ORIGIN/${library_from_command})
install(TARGETS gpuferry_cli)

if(GPUFERRY_OPENCL_HEADERS)
  target_compile_definitions(gpuferry_cli PRIVATE WITH_OPENCL)
  target_include_directories(gpuferry_cli SYSTEM PRIVATE ${GPUFERRY_OPENCL_HEADERS})
endif()

file(GLOB apis CONFIGURE_DEPENDS baselines/*.cmake)
foreach(api ${apis})
  include(${api})
endforeach()

if(GPUFERRY_PYTHON) # a wheel cannot count on the system's
  find_library(GPUFERRY_JANSSON_LIBRARY libjansson.a)
else()
  find_library(GPUFERRY_JANSSON_LIBRARY jansson)
endif()
find_path(GPUFERRY_JANSSON_HEADERS jansson.h)
set(has_jansson FALSE)
if(GPUFERRY_JANSSON_LIBRARY AND GPUFERRY_JANSSON_HEADERS)
  set(has_jansson TRUE)
endif()
gpuferry_choose(JSON "the command's --json" ${has_jansson} "Jansson (Debian: libjansson-dev)")
if(included)
  target_include_directories(gpuferry_cli SYSTEM PRIVATE ${GPUFERRY_JANSSON_HEADERS})
  target_compile_definitions(gpuferry_cli PRIVATE WITH_JANSSON)
  target_link_libraries(gpuferry_cli PRIVATE ${GPUFERRY_JANSSON_LIBRARY})
endif()
