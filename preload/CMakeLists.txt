file(GLOB sources CONFIGURE_DEPENDS *.c cuda/*.c hip/*.c)
# It carries its own copy of the library, so that it loads from wherever it is.
add_library(gpuferry_preload MODULE ${sources})
if(GPUFERRY_OPENCL_HEADERS)
  target_sources(gpuferry_preload PRIVATE opencl/copies.c opencl/hooks.c opencl/objects.c)
  target_include_directories(gpuferry_preload SYSTEM PRIVATE ${GPUFERRY_OPENCL_HEADERS})
else()
  target_sources(gpuferry_preload PRIVATE opencl/absent.c)
endif()
target_include_directories(gpuferry_preload PRIVATE . ${PROJECT_SOURCE_DIR}/drivers ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(gpuferry_preload PRIVATE gpuferry_static)
target_link_options(gpuferry_preload PRIVATE
  LINKER:--exclude-libs,ALL LINKER:-Bsymbolic-functions LINKER:--wrap=dlopen)
set_target_properties(gpuferry_preload PROPERTIES
  OUTPUT_NAME gpuferry-preload LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} C_VISIBILITY_PRESET hidden)
set_source_files_properties(lookup.c PROPERTIES
  COMPILE_OPTIONS "-O2;-foptimize-sibling-calls;-fno-sanitize=all")
install(TARGETS gpuferry_preload LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
