# Defines gpuferry::gpuferry, which is shared unless it was built with BUILD_SHARED_LIBS off, and
# gpuferry::gpuferry_static.

# Passing over a component would seem to promise that back end.
foreach(gpuferry_component IN LISTS gpuferry_FIND_COMPONENTS)
  if(gpuferry_FIND_REQUIRED_${gpuferry_component})
    set(gpuferry_FOUND FALSE)
    set(gpuferry_NOT_FOUND_MESSAGE
        "gpuferry has no components, so leave out \"${gpuferry_component}\": one library has every back end.")
    return()
  endif()
endforeach()

include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/gpuferry-targets.cmake)

# The Windows archive has an import library in MSVC's format, beside mingw-w64's.
if(MSVC AND EXISTS ${CMAKE_CURRENT_LIST_DIR}/../../gpuferry.lib)
  set_property(TARGET gpuferry::gpuferry
    PROPERTY IMPORTED_IMPLIB_RELEASE ${CMAKE_CURRENT_LIST_DIR}/../../gpuferry.lib)
endif()
