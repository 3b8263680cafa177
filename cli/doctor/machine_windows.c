#include "doctor/doctor.h"
#include "support/system.h"

#include <io.h>
#include <windows.h>

void machine_read_host(host_facts *facts)
{
    facts->is_windows = true;
    ULONG last_node = 0;
    facts->numa_nodes = GetNumaHighestNodeNumber(&last_node) ? last_node + 1 : 0;
}

/* The link is reported as unknown, and judged by what it carries. */
void machine_read_link(const char *pci_address, link_facts *link)
{
    (void)pci_address;
    link->numa_node = -1;
}

static void *map_section(HANDLE file, DWORD access, size_t size)
{
    HANDLE section =
        CreateFileMappingW(file, NULL, PAGE_READWRITE, (DWORD)(size >> 32), (DWORD)size, NULL);
    if (!section)
        return NULL;
    void *pages = MapViewOfFile(section, access, 0, 0, 0);
    CloseHandle(section);
    return pages;
}

void *machine_map(ferry_memory_kind kind, bool read_only, size_t size)
{
    if (kind == FERRY_MEMORY_HEAP)
        return map_fresh_pages(size);
    if (kind == FERRY_MEMORY_POSIX_SHARED)
        return map_section(INVALID_HANDLE_VALUE, FILE_MAP_WRITE, size);
    FILE *file = kind == FERRY_MEMORY_SYSTEM_V ? NULL : scratch_file();
    if (!file)
        return NULL;
    DWORD access = read_only                           ? FILE_MAP_READ
                   : kind == FERRY_MEMORY_PRIVATE_FILE ? FILE_MAP_COPY
                                                       : FILE_MAP_WRITE;
    void *pages = map_section((HANDLE)_get_osfhandle(_fileno(file)), access, size);
    fclose(file);
    return pages;
}
