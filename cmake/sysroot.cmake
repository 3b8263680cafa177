# A toolchain file for the system's GCC with an older glibc, which is in CMAKE_SYSROOT. Other
# libraries and headers are looked for under CMAKE_FIND_ROOT_PATH.
set(CMAKE_C_COMPILER gcc)
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES CMAKE_SYSROOT)

# Debian's GCC would otherwise still prefer the system's start files and libraries.
foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT
      "-B${CMAKE_SYSROOT}/usr/lib64 -L${CMAKE_SYSROOT}/usr/lib64 -L${CMAKE_SYSROOT}/lib64")
endforeach()
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
