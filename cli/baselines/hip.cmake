embed(gpuferry_cli workloads_cu baselines/kernels/workloads.cu)
embed(gpuferry_cli hip_prelude baselines/kernels/prelude.hip)
