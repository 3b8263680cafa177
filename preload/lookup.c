#include "lookup.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#define LONGEST_PATH 1024

typedef void *finder(void *library, const char *name);

static void *_Atomic opencl_loader;
static void *_Atomic hip_runtime;

static finder *genuine_dlsym(void)
{
    static finder *_Atomic known;
    static const char *const versions[] = {"GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17"};
    for (size_t i = 0; !known && i < COUNT(versions); i++)
        known = (finder *)(uintptr_t)dlvsym(RTLD_NEXT, "dlsym", versions[i]);
    return known;
}

/* The C library's, or that of another library which replaces it too. */
static finder *next_dlsym(void)
{
    static finder *_Atomic known;
    if (!known)
        known = (finder *)(uintptr_t)genuine_dlsym()(RTLD_NEXT, "dlsym");
    return known;
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static const struct link_map *link_map_of(void *library)
{
    struct link_map *map = NULL;
    dlinfo(library, RTLD_DI_LINKMAP, &map);
    return map;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names, for calls from this library */
void *__real_dlopen(const char *name, int flags);
void *__wrap_dlopen(const char *name, int flags);

/* A second loader would bring in a second set of drivers. */
void *__wrap_dlopen(const char *name, int flags)
{
    if (name && hip_runtime && starts_with(name, "libamdhip64.so"))
        return __real_dlopen(link_map_of(hip_runtime)->l_name, flags | RTLD_NOLOAD);
    bool wants_loader = name && opencl_loader && strcmp(name, "libOpenCL.so.1") == 0;
    return wants_loader ? opencl_loader : __real_dlopen(name, flags);
}
/* NOLINTEND(bugprone-reserved-identifier) */

void use_opencl_loader(void *library)
{
    opencl_loader = library;
}

bool use_hip_runtime(void *library)
{
    void *first = NULL;
    return atomic_compare_exchange_strong(&hip_runtime, &first, library) || first == library;
}

static pthread_mutex_t walking = PTHREAD_MUTEX_INITIALIZER;

static void begin_walk(void)
{
    pthread_mutex_lock(&walking);
}

static void end_walk(void)
{
    pthread_mutex_unlock(&walking);
}

static void guard_forks(void)
{
    pthread_atfork(begin_walk, end_walk, end_walk);
}

/* A child that was forked during a walk would inherit glibc's lock, and hang in dlopen(). */
static int walk_libraries(int (*visit)(struct dl_phdr_info *, size_t, void *), void *argument)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, guard_forks);
    begin_walk();
    int result = dl_iterate_phdr(visit, argument);
    end_walk();
    return result;
}

typedef struct address_search {
    uintptr_t address;
    size_t position;
} address_search;

static int has_address(struct dl_phdr_info *library, size_t size, void *argument)
{
    (void)size;
    address_search *search = argument;
    for (size_t i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *part = &library->dlpi_phdr[i];
        if (part->p_type == PT_LOAD &&
            search->address - library->dlpi_addr - part->p_vaddr < part->p_memsz)
            return 1;
    }
    search->position++;
    return 0;
}

/* Where an address's library comes in the order of loading. Unlike dladdr(), this does not wait for
 * another thread's constructors, or read every symbol of the library. */
static size_t load_position(uintptr_t address)
{
    address_search search = {.address = address};
    walk_libraries(has_address, &search);
    return search.position;
}

bool is_called_by_driver(const callee *next)
{
    return load_position((uintptr_t)next->caller) == load_position((uintptr_t)next->function);
}

static void *open_loaded(const char *path)
{
    return __real_dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
}

static any_function find_with(finder *find, void *library, const char *name)
{
    any_function found = (any_function)(uintptr_t)find(library, name);
    if (!found)
        dlerror(); /* or the program would find an error that it did not cause */
    return found;
}

any_function function_in(void *library, const char *name)
{
    return find_with(next_dlsym(), library, name);
}

any_function next_definition(const char *name)
{
    /* Not by another library's dlsym(), which would start the search behind that library. */
    return find_with(genuine_dlsym(), RTLD_NEXT, name);
}

/* Python's wheels bring their own loader, under a name such as libOpenCL-1a2b3c4d.so.1.0.0. */
static bool names_a_driver(const char *path)
{
    const char *name = basename(path);
    return starts_with(name, "libcuda.so") || starts_with(name, "libamdhip64") ||
           starts_with(name, "libOpenCL");
}

/* This keeps the library loaded, so that what we have found in it stays valid. */
static void *driver_with(any_function function)
{
    Dl_info home;
    if (!dladdr((void *)(uintptr_t)function, &home))
        return NULL;
    void *library = open_loaded(home.dli_fname);
    if (!library)
        dlerror();
    return names_a_driver(home.dli_fname) ? library : NULL;
}

/* In a library and those that it needs. */
static any_function definition_from(const char *path, const hook *hooked)
{
    void *library = open_loaded(path);
    if (!library) {
        dlerror();
        return NULL;
    }
    any_function found = function_in(library, hooked->symbol);
    dlclose(library);
    return found == hooked->entry_points[0] ? NULL : found;
}

/* What the code at `caller` would have been linked to. A plug-in's driver is often local to it. */
static any_function definition_for(const void *caller, const hook *hooked)
{
    any_function found = next_definition(hooked->symbol);
    Dl_info home;
    return found || !dladdr(caller, &home) ? found : definition_from(home.dli_fname, hooked);
}

typedef struct driver_search {
    size_t to_skip;
    char path[LONGEST_PATH];
} driver_search;

static int take_driver(struct dl_phdr_info *library, size_t size, void *argument)
{
    (void)size;
    driver_search *search = argument;
    if (!names_a_driver(library->dlpi_name) || search->to_skip-- > 0)
        return 0;
    snprintf(search->path, sizeof search->path, "%s", library->dlpi_name);
    return 1;
}

/* After a tail call, or a call through a pointer, the caller's address says nothing. */
static any_function definition_in_any_driver(const hook *hooked)
{
    any_function found = NULL;
    for (size_t i = 0; !found; i++) {
        driver_search search = {.to_skip = i};
        if (!walk_libraries(take_driver, &search))
            break;
        found = definition_from(search.path, hooked);
    }
    return found;
}

static int count_loads(struct dl_phdr_info *library, size_t size, void *loads)
{
    (void)size;
    *(unsigned long long *)loads = library->dlpi_adds;
    return 1;
}

static int count_hip_runtimes(struct dl_phdr_info *library, size_t size, void *count)
{
    (void)size;
    *(size_t *)count += starts_with(basename(library->dlpi_name), "libamdhip64");
    return 0;
}

static bool has_several_hip_runtimes(unsigned long long loads)
{
    static atomic_ullong loads_with_one;
    static atomic_bool has_several;
    size_t count = 0;
    if (has_several || loads == loads_with_one)
        return has_several;
    walk_libraries(count_hip_runtimes, &count);
    if (count > 1)
        has_several = true;
    else
        loads_with_one = loads;
    return count > 1;
}

/* A library was linked to the global runtime if that was there first, and otherwise to its own. */
static any_function definition_among_runtimes(const void *caller, const hook *hooked)
{
    Dl_info home;
    any_function global = next_definition(hooked->symbol);
    any_function own = dladdr(caller, &home) ? definition_from(home.dli_fname, hooked) : NULL;
    if (!own || !global)
        return own ? own : global;
    size_t position = load_position((uintptr_t)global);
    bool was_first =
        position < load_position((uintptr_t)caller) || position < load_position((uintptr_t)own);
    return was_first ? global : own;
}

/* A runtime knows only its own memory, streams and errors, so with several the callee depends on
 * the caller. CUDA has one driver, and every OpenCL loader leads to the same ones. */
static callee callee_among_runtimes(const hook *hooked, const void *caller)
{
    static _Thread_local struct site {
        const hook *hooked;
        unsigned long long loads; /* since another library may come to have the same address */
        callee next;
    } sites[13];
    unsigned long long loads = 0;
    walk_libraries(count_loads, &loads);
    if (!has_several_hip_runtimes(loads))
        return (callee){0};
    struct site *site = &sites[(uintptr_t)caller % COUNT(sites)];
    if (site->hooked != hooked || site->next.caller != caller || site->loads != loads) {
        int error = errno;
        any_function found = definition_among_runtimes(caller, hooked);
        *site = (struct site){hooked, loads, {found, found ? driver_with(found) : NULL, caller}};
        errno = error;
    }
    return site->next;
}

static bool claim(struct binding *binding, any_function function)
{
    any_function bound = NULL;
    if (!atomic_compare_exchange_strong(&binding->function, &bound, function) && bound != function)
        return false;
    if (!binding->driver)
        binding->driver = driver_with(function);
    return true;
}

callee callee_of(hook *hooked, size_t entry_point, const void *caller)
{
    if (entry_point == 0 && starts_with(hooked->symbol, "hip")) {
        callee own = callee_among_runtimes(hooked, caller);
        if (own.function)
            return own;
    }
    struct binding *binding = &hooked->bindings[entry_point];
    if (!binding->function) {
        int error = errno;
        any_function found = definition_for(caller, hooked);
        found = found ? found : definition_in_any_driver(hooked);
        if (found) {
            binding->driver = driver_with(found); /* first, for threads that call meanwhile */
            binding->function = found;
        }
        errno = error;
    }
    callee next = {.function = binding->function, .caller = caller};
    next.driver = binding->driver;
    return next;
}

void *entry_point_for(hook *hooked, void *found)
{
    any_function function = (any_function)(uintptr_t)found;
    for (size_t i = 0; i < ENTRY_POINTS; i++) {
        if (function == hooked->entry_points[i])
            return found;
    }
    for (size_t i = 1; i < ENTRY_POINTS; i++) {
        if (claim(&hooked->bindings[i], function))
            return (void *)(uintptr_t)hooked->entry_points[i];
    }
    return found;
}

static hook *hook_named(const char *name)
{
    hook *const *hooked = starts_with(name, "cu")    ? cuda_hooks
                          : starts_with(name, "hip") ? hip_hooks
                          : starts_with(name, "cl")  ? opencl_hooks
                                                     : NULL;
    if (!hooked)
        return NULL;
    while (*hooked && strcmp(name, (*hooked)->symbol) != 0)
        hooked++;
    return *hooked;
}

/* Anything else of that name is a wrapper, which will reach a hook in turn, or not a function. */
static bool leads_to_driver(void *found)
{
    Dl_info home;
    return next_dlsym() != genuine_dlsym() ||
           (dladdr(found, &home) && names_a_driver(home.dli_fname));
}

static void *find_hooked(void *library, hook *hooked, const void *caller)
{
    void *found = next_dlsym()(library, hooked->symbol);
    if ((any_function)(uintptr_t)found != hooked->entry_points[0])
        return found && leads_to_driver(found) ? entry_point_for(hooked, found) : found;
    /* A program that asks whether a driver is loaded must not take our symbol for the driver's. */
    if (library == RTLD_DEFAULT ? definition_for(caller, hooked) : next_definition(hooked->symbol))
        return found;
    return dlvsym(RTLD_NEXT, hooked->symbol, ""); /* which fails, and sets dlerror() */
}

/* gpuferry looks for this name, so that its own copies go straight to the driver. */
EXPORTED void *ferry_preload_dlsym(void *library, const char *name);
void *ferry_preload_dlsym(void *library, const char *name)
{
    return next_dlsym()(library, name);
}

/* CUDA's runtime finds the driver's functions this way, even when it is linked statically, and so
 * does hipGetProcAddress(). RTLD_NEXT and RTLD_DEFAULT go by the return address, so passing on has
 * to be a tail call. */
EXPORTED void *dlsym(void *library, const char *name)
{
    hook *hooked = library == RTLD_NEXT ? NULL : hook_named(name);
    if (!hooked)
        return next_dlsym()(library, name);
    return find_hooked(library, hooked, __builtin_return_address(0));
}
