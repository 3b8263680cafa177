# What differs between Linux and Windows. A file named *_posix.c or *_windows.c is for that one.

if(WIN32)
  if(NOT MINGW OR NOT CMAKE_SIZEOF_VOID_P EQUAL 8)
    message(FATAL_ERROR "On Windows, build with 64-bit mingw-w64. MSVC programs can use the result.")
  endif()
  set(platform windows)
  set(other_platform posix)
  set(system_libraries "-lgdi32")
  add_compile_definitions(_WIN32_WINNT=0x0A00 WIN32_LEAN_AND_MEAN _FILE_OFFSET_BITS=64)
  add_compile_definitions(INITGUID) # or the static library would need one more for COM's identifiers
  add_link_options(-static) # so that no DLL of the compiler's has to be shipped
  set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
  # Windows looks for a DLL beside the program.
  if(is_top_level)
    set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  endif()
else()
  set(platform posix)
  set(other_platform windows)
  set(system_libraries "-pthread -ldl -Wl,-z,nodelete")
endif()
