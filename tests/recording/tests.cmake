# Whole programs, which sanitizers would only slow.
if(NOT GPUFERRY_SANITIZE)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(SWSCALE REQUIRED IMPORTED_TARGET libavcodec libavutil libswscale)
  add_executable(decode_h264 recording/decode.c)
  target_link_libraries(decode_h264 PRIVATE PkgConfig::SWSCALE)
  add_check(example.recording software ${PROJECT_SOURCE_DIR}/scripts/with-display python3 -B ${CMAKE_CURRENT_LIST_DIR}/test_examples.py)
  set_property(TEST example.recording APPEND PROPERTY ENVIRONMENT
               EXAMPLES=$<TARGET_FILE_DIR:glx_record> DECODE=$<TARGET_FILE:decode_h264>
               PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli)
endif()
