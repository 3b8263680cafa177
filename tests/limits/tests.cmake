# Not on Vulkan, whose validation layer takes minutes over a million pieces.
add_suite(limits)
add_runs(limits cuda-standin cuda standin auto+following)
add_runs(limits pocl opencl software auto+following)
add_runs(limits cuda-gpu cuda gpu auto+following)
add_runs(limits opencl-gpu opencl-gpu gpu auto+following)
