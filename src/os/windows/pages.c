#include "os/windows/win32.h"

#include <psapi.h>

size_t gf_page_size(void)
{
    return 4 * GF_KIB;
}

/* Large pages need a privilege that ordinary programs lack. */
void *gf_pages_alloc(size_t size, int numa_node)
{
    return VirtualAllocExNuma(GetCurrentProcess(), NULL, size, MEM_RESERVE | MEM_COMMIT,
                              PAGE_READWRITE,
                              numa_node < 0 ? NUMA_NO_PREFERRED_NODE : (DWORD)numa_node);
}

void gf_pages_free(void *pages, size_t size)
{
    (void)size;
    VirtualFree(pages, 0, MEM_RELEASE);
}

bool gf_pages_untouched(const void *start, size_t size)
{
    /* Not the two ends: allocators keep their own notes there. */
    PSAPI_WORKING_SET_EX_INFORMATION samples[] = {
        {.VirtualAddress = (char *)start + size / 4},
        {.VirtualAddress = (char *)start + size / 4 * 3},
    };
    return K32QueryWorkingSetEx(GetCurrentProcess(), samples, sizeof samples) &&
           !(samples[0].VirtualAttributes.Valid && samples[1].VirtualAttributes.Valid);
}

/* Windows takes neither hint for memory that has been allocated: the copy faults the pages in. */
void gf_pages_advise_huge(void *start, size_t size)
{
    (void)start, (void)size;
}

void gf_pages_populate(void *start, size_t size)
{
    (void)start, (void)size;
}
