# Defines gpuferry::gpuferry, which is shared unless it was built with BUILD_SHARED_LIBS off, and
# gpuferry::gpuferry_static.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/gpuferry-targets.cmake)

# The Windows archive has an import library in MSVC's format, beside mingw-w64's.
if(MSVC AND EXISTS ${CMAKE_CURRENT_LIST_DIR}/../../gpuferry.lib)
  set_property(TARGET gpuferry::gpuferry
    PROPERTY IMPORTED_IMPLIB_RELEASE ${CMAKE_CURRENT_LIST_DIR}/../../gpuferry.lib)
endif()
