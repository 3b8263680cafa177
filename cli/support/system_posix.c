#include "support/system.h"

#include "support/failure.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

any_function library_function(const char *library, const char *name)
{
    void *handle = dlopen(library, RTLD_NOW);
    void *address = handle ? dlsym(handle, name) : NULL;
    any_function function;
    memcpy(&function, &address, sizeof function);
    return function;
}

const char *library_error(void)
{
    const char *error = dlerror();
    return error ? error : "no cause given";
}

any_function opengl_function(const char *name)
{
    typedef any_function finder(const char *);
    finder *find = (finder *)library_function("libEGL.so.1", "eglGetProcAddress");
    return find ? find(name) : NULL;
}

size_t host_memory_bytes(void)
{
    return (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
}

size_t host_cpus(void)
{
    return (size_t)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
}

void *map_fresh_pages(size_t size)
{
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

void unmap_pages(void *pages, size_t size)
{
    munmap(pages, size);
}

bool stderr_is_terminal(void)
{
    return isatty(STDERR_FILENO);
}

void reserve_standard_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
    }
}

FILE *binary_input(void)
{
    return stdin;
}

FILE *scratch_file(void)
{
    int descriptor = memfd_create("gpuferry", MFD_CLOEXEC);
    return descriptor < 0 ? NULL : fdopen(descriptor, "w+");
}
