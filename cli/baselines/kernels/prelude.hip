/* Goes before workloads.cu, to make it HIP. */
#define __nvvm_read_ptx_sreg_tid_x __builtin_amdgcn_workitem_id_x
#define __nvvm_read_ptx_sreg_ntid_x __builtin_amdgcn_workgroup_size_x
#define __nvvm_read_ptx_sreg_ctaid_x __builtin_amdgcn_workgroup_id_x
#define __nvvm_read_ptx_sreg_nctaid_x() (__builtin_amdgcn_grid_size_x() / __builtin_amdgcn_workgroup_size_x())
#define uint4 four_words
