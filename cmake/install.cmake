# Installs the library, with its headers and its files for CMake and pkg-config.
include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/gpuferry)

install(TARGETS gpuferry EXPORT gpuferry-targets)
if(is_top_level OR NOT BUILD_SHARED_LIBS)
  install(TARGETS gpuferry_static EXPORT gpuferry-targets)
endif()
if(WIN32 AND BUILD_SHARED_LIBS)
  install(FILES ${PROJECT_BINARY_DIR}/libgpuferry.def TYPE LIB)
endif()
if(WIN32)
  install(DIRECTORY include/gpuferry TYPE INCLUDE)
else()
  install(DIRECTORY include/gpuferry TYPE INCLUDE PATTERN d3d* EXCLUDE)
endif()

install(EXPORT gpuferry-targets NAMESPACE gpuferry:: DESTINATION ${package_dir})
write_basic_package_version_file(gpuferry-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/gpuferry-config.cmake ${PROJECT_BINARY_DIR}/gpuferry-config-version.cmake
        DESTINATION ${package_dir})

# Relative to the file itself, so that `cmake --install --prefix` and moved trees both work.
foreach(folder LIBDIR INCLUDEDIR)
  get_filename_component(full_${folder} ${CMAKE_INSTALL_${folder}} ABSOLUTE
                         BASE_DIR "${CMAKE_INSTALL_PREFIX}/")
endforeach()
file(RELATIVE_PATH headers_from_pkgconfig ${full_LIBDIR}/pkgconfig ${full_INCLUDEDIR})
if(NOT BUILD_SHARED_LIBS)
  set(public_libraries " ${system_libraries}")
else()
  set(public_libraries "")
endif()
configure_file(cmake/gpuferry.pc.in gpuferry.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/gpuferry.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
