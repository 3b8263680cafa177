add_suite(vulkan)
add_sources(faults_suite vulkan/faults/*.c)

add_runs(conformance lavapipe vulkan software auto direct)
add_runs(conformance lavapipe-discrete vulkan-discrete software auto driver)
add_runs(faults lavapipe vulkan software auto)
add_runs(faults lavapipe-discrete vulkan-discrete software auto driver)
foreach(kind "" -importing -discrete)
  add_runs(vulkan lavapipe${kind} vulkan${kind} software auto)
endforeach()
add_runs(conformance vulkan-gpu vulkan-gpu gpu auto direct driver)
add_runs(vulkan gpu vulkan-gpu gpu auto)

foreach(suite shares rings)
  add_runs(${suite} lavapipe vulkan software auto)
  add_runs(${suite} lavapipe-importing vulkan-importing software auto)
  add_runs(${suite} lavapipe-radv vulkan-radv software auto)
  add_runs(${suite} vulkan-gpu vulkan-gpu gpu auto)
endforeach()

add_check(example.vulkan software python3 -B ${CMAKE_CURRENT_LIST_DIR}/test_example.py)
set_property(TEST example.vulkan APPEND PROPERTY ENVIRONMENT EXAMPLE=$<TARGET_FILE:vulkan_capture>
             PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli)
