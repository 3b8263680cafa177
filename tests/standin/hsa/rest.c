/* The other functions that ROCm 5.2 to 6.4 import. None reads its arguments. */
_Noreturn void unsupported(const char *what);

#define SUCCEEDS(name)    \
    int hsa_##name(void); \
    int hsa_##name(void)  \
    {                     \
        return 0;         \
    }
#define ABSENT(name)               \
    void hsa_##name(void);         \
    void hsa_##name(void)          \
    {                              \
        unsupported("hsa_" #name); \
    }

SUCCEEDS(init)
SUCCEEDS(shut_down)
SUCCEEDS(amd_agents_allow_access)
SUCCEEDS(amd_coherency_set_type)
SUCCEEDS(amd_enable_logging)
SUCCEEDS(amd_queue_set_priority)
SUCCEEDS(amd_profiling_set_profiler_enabled)
SUCCEEDS(amd_profiling_async_copy_enable)
SUCCEEDS(code_object_reader_destroy)
SUCCEEDS(executable_load_agent_code_object)
SUCCEEDS(executable_freeze)
SUCCEEDS(executable_destroy)
SUCCEEDS(executable_iterate_symbols)

ABSENT(amd_image_create)
ABSENT(amd_interop_map_buffer)
ABSENT(amd_interop_unmap_buffer)
ABSENT(amd_ipc_memory_attach)
ABSENT(amd_ipc_memory_create)
ABSENT(amd_ipc_memory_detach)
ABSENT(amd_queue_cu_set_mask)
ABSENT(amd_signal_value_pointer)
ABSENT(amd_svm_attributes_get)
ABSENT(amd_svm_attributes_set)
ABSENT(amd_svm_prefetch_async)
ABSENT(amd_vmem_address_free)
ABSENT(amd_vmem_address_reserve)
ABSENT(amd_vmem_export_shareable_handle)
ABSENT(amd_vmem_get_access)
ABSENT(amd_vmem_handle_create)
ABSENT(amd_vmem_handle_release)
ABSENT(amd_vmem_import_shareable_handle)
ABSENT(amd_vmem_map)
ABSENT(amd_vmem_set_access)
ABSENT(amd_vmem_unmap)
ABSENT(executable_agent_global_variable_define)
ABSENT(ext_image_create)
ABSENT(ext_image_create_with_layout)
ABSENT(ext_image_data_get_info)
ABSENT(ext_image_destroy)
ABSENT(ext_image_export)
ABSENT(ext_image_import)
ABSENT(ext_sampler_create)
ABSENT(ext_sampler_destroy)
ABSENT(memory_deregister)
ABSENT(memory_register)
