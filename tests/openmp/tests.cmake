add_executable(openmp_binding openmp/binding.c)
target_link_libraries(openmp_binding PRIVATE gpuferry gomp)
set(bound env OMP_PROC_BIND=true OMP_PLACES=threads)
add_check(openmp standin ${bound} $<TARGET_FILE:openmp_binding>)

# The first CPU that the tests may use.
set(one_cpu bash -c [[exec taskset -c "$(grep -Pom1 'Cpus_allowed_list:\s*\K\d+' /proc/self/status)" "$@"]] -)
add_check(openmp.one-cpu standin ${one_cpu} ${bound} $<TARGET_FILE:openmp_binding>)
if(NOT GPUFERRY_SANITIZE)
  add_check(conformance.cuda-standin.one-cpu standin ${one_cpu} $<TARGET_FILE:conformance_suite> cuda auto)
endif()
