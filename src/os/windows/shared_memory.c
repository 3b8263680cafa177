/* A path is the name of a section. The claim on it is an event with a name like it, which lives as
 * long as the claimant's handle does. The creator's sign of life is another. */
#include "os/shared_memory.h"
#include "os/windows/win32.h"

#include <errno.h>
#include <string.h>

#define CLAIM_SUFFIX ".claim"
#define LIFE_SUFFIX ".alive"

typedef struct event_name {
    char text[sizeof((gf_shared_memory){0}.path) + sizeof CLAIM_SUFFIX];
} event_name;

static event_name name_of(const char *path, const char *suffix)
{
    event_name name;
    snprintf(name.text, sizeof name.text, "%s%s", path, suffix);
    return name;
}

static bool exists(event_name name)
{
    HANDLE event = OpenEventA(SYNCHRONIZE, FALSE, name.text);
    return event ? CloseHandle(event) : GetLastError() != ERROR_FILE_NOT_FOUND;
}

int gf_shared_memory_create(const char *path, size_t size, gf_shared_memory *memory)
{
    static atomic_uint made;
    if (path && strlen(path) >= sizeof memory->path)
        return ENAMETOOLONG;
    *memory = (gf_shared_memory){.size = size};
    if (path)
        snprintf(memory->path, sizeof memory->path, "%s", path);
    else
        snprintf(memory->path, sizeof memory->path, "Local\\gpuferry-%u-%u-%llx", gf_process_id(),
                 ++made, gf_now());
    SetLastError(0);
    HANDLE section = CreateFileMappingA(INVALID_HANDLE_VALUE, NULL, PAGE_READWRITE,
                                        (DWORD)(size >> 32), (DWORD)size, memory->path);
    if (section && GetLastError() != ERROR_ALREADY_EXISTS)
        memory->pages = MapViewOfFile(section, FILE_MAP_WRITE, 0, 0, 0);
    memory->handle = (intptr_t)section; /* which keeps the name */
    int error = memory->pages ? 0 : gf_last_errno();
    if (error && section)
        CloseHandle(section);
    if (!error)
        memory->sign_of_life =
            (intptr_t)CreateEventA(NULL, TRUE, FALSE, name_of(memory->path, LIFE_SUFFIX).text);
    return error;
}

int gf_shared_memory_open(const char *path, bool claims, gf_shared_memory *memory)
{
    if (strlen(path) >= sizeof memory->path)
        return ENAMETOOLONG;
    HANDLE section = OpenFileMappingA(FILE_MAP_WRITE, FALSE, path);
    if (!section)
        return gf_last_errno();
    SetLastError(0);
    HANDLE claim =
        CreateEventA(NULL, TRUE, FALSE, claims ? name_of(path, CLAIM_SUFFIX).text : NULL);
    bool taken = claim && GetLastError() == ERROR_ALREADY_EXISTS;
    *memory = (gf_shared_memory){.handle = (intptr_t)claim};
    snprintf(memory->path, sizeof memory->path, "%s", path);
    if (claim && !taken)
        memory->pages = MapViewOfFile(section, FILE_MAP_WRITE, 0, 0, 0);
    int error = memory->pages ? 0 : taken ? EBUSY : gf_last_errno();
    MEMORY_BASIC_INFORMATION view;
    if (!error && VirtualQuery(memory->pages, &view, sizeof view))
        memory->size = view.RegionSize;
    if (error && claim)
        CloseHandle(claim);
    CloseHandle(section);
    return error;
}

bool gf_shared_memory_is_claimed(const gf_shared_memory *memory)
{
    return exists(name_of(memory->path, CLAIM_SUFFIX));
}

bool gf_shared_memory_is_abandoned(const gf_shared_memory *memory)
{
    return !exists(name_of(memory->path, LIFE_SUFFIX));
}

void gf_shared_memory_close(gf_shared_memory *memory)
{
    if (!memory->pages)
        return;
    UnmapViewOfFile(memory->pages);
    CloseHandle((HANDLE)memory->handle);
    if (memory->sign_of_life)
        CloseHandle((HANDLE)memory->sign_of_life);
    memory->pages = NULL;
}
