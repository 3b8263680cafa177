# Sets `result` to this platform's files among those that match the patterns.
function(gpuferry_find_sources result)
  file(GLOB found CONFIGURE_DEPENDS ${ARGN})
  list(FILTER found EXCLUDE REGEX "_${other_platform}\\.c$")
  set(${result} ${found} PARENT_SCOPE)
endfunction()

# Gives a target a file's text, as the array `name`.
function(gpuferry_embed target name file)
  get_filename_component(file ${file} ABSOLUTE)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes ${bytes})
  file(CONFIGURE OUTPUT ${name}.c CONTENT "const char ${name}[] = {${bytes}0};\n")
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}.c)
endfunction()

# Declares the option GPUFERRY_<name> for an optional part, and sets `included` from it. The part
# can be built if `found` is true, and otherwise lacks `need`.
function(gpuferry_choose name title found need)
  set(option GPUFERRY_${name})
  if(NOT DEFINED ${option}) # or a parent's plain variable would be dropped
    set(${option} AUTO CACHE STRING "Build ${title}: ON to require it, OFF, or AUTO where possible")
    set_property(CACHE ${option} PROPERTY STRINGS AUTO ON OFF)
  endif()
  string(TOUPPER "${${option}}" choice)
  set(included FALSE PARENT_SCOPE)
  if(choice MATCHES "^(OFF|NO|N|FALSE|0)$")
    message(STATUS "Leaving out ${title}, as ${option} is ${choice}")
  elseif(NOT choice MATCHES "^(AUTO|ON|YES|Y|TRUE|1)$")
    message(FATAL_ERROR "${option} must be AUTO, ON or OFF, and is \"${${option}}\".")
  elseif(found)
    set(included TRUE PARENT_SCOPE)
  elseif(NOT choice STREQUAL "AUTO")
    message(FATAL_ERROR "${option} requires ${title}, which needs ${need}.")
  elseif(NOT need STREQUAL "Windows")
    message(STATUS "Leaving out ${title}, which needs ${need}")
  endif()
endfunction()
