#include "os/shared_memory.h"

#include "os/posix/truncation.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* The descriptors that hold signs of life, each plus 1. No fork happens under the lock, so a child
 * finds every one that it has inherited. */
static pthread_mutex_t signs_lock = PTHREAD_MUTEX_INITIALIZER;
static int signs[1024];

static void lock_signs(void)
{
    pthread_mutex_lock(&signs_lock);
}

static void unlock_signs(void)
{
    pthread_mutex_unlock(&signs_lock);
}

static void drop_sign(int *sign)
{
    if (*sign)
        close(*sign - 1);
    *sign = 0;
}

static void drop_all_signs(void)
{
    for (size_t i = 0; i < GF_COUNT(signs); i++)
        drop_sign(&signs[i]);
    unlock_signs();
}

static void watch_forks(void)
{
    pthread_atfork(lock_signs, unlock_signs, drop_all_signs);
}

/* Unless another file has taken the name since. */
static void remove_path(const gf_shared_memory *memory)
{
    struct stat ours;
    struct stat named;
    if (fstat((int)memory->handle, &ours) == 0 && lstat(memory->path, &named) == 0 &&
        ours.st_dev == named.st_dev && ours.st_ino == named.st_ino)
        unlink(memory->path);
}

static void close_file(const gf_shared_memory *memory)
{
    if (memory->removes_path)
        remove_path(memory);
    if (memory->sign_of_life) {
        lock_signs();
        drop_sign((int *)memory->sign_of_life);
        unlock_signs();
    }
    close((int)memory->handle);
}

/* A lock on the first byte, by a descriptor that children close, so that it goes when this process
 * does. A mapping would not do: NVIDIA's driver can keep those for as long as a child lives. */
static void show_life(gf_shared_memory *memory)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    lock_signs();
    int *sign = signs;
    while (sign < signs + GF_COUNT(signs) && *sign)
        sign++;
    if (sign < signs + GF_COUNT(signs)) {
        *sign = open(memory->path, O_RDWR | O_CLOEXEC) + 1;
        if (*sign &&
            fcntl(*sign - 1, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK, .l_len = 1}) == 0)
            memory->sign_of_life = (intptr_t)sign;
        else
            drop_sign(sign);
    }
    unlock_signs();
}

static int map_unless(int error, gf_shared_memory *memory)
{
    void *pages = error ? MAP_FAILED
                        : mmap(NULL, memory->size, PROT_READ | PROT_WRITE,
                               MAP_SHARED | MAP_POPULATE, (int)memory->handle, 0);
    error = error || pages != MAP_FAILED ? error : errno;
    int seals = error ? -1 : fcntl((int)memory->handle, F_GET_SEALS);
    if (!error && (seals < 0 || !(seals & F_SEAL_SHRINK)))
        error = gf_truncation_guard(pages, memory->size);
    if (!error) {
        memory->pages = pages;
        return 0;
    }
    if (pages != MAP_FAILED)
        munmap(pages, memory->size);
    close_file(memory);
    return error;
}

/* A relative path would lead elsewhere once the program had changed its folder. */
static void keep_path(gf_shared_memory *memory, const char *path)
{
    char whole[PATH_MAX];
    bool resolved = path[0] != '/' && realpath(path, whole) && strlen(whole) < sizeof memory->path;
    snprintf(memory->path, sizeof memory->path, "%s", resolved ? whole : path);
}

int gf_shared_memory_create(const char *path, size_t size, gf_shared_memory *memory)
{
    if (path && strlen(path) >= sizeof memory->path)
        return ENAMETOOLONG;
    int file = path ? open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600)
                    : memfd_create("gpuferry-ring", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (file < 0)
        return errno;
    *memory = (gf_shared_memory){.size = size, .handle = file, .removes_path = path};
    if (path)
        keep_path(memory, path);
    else
        snprintf(memory->path, sizeof memory->path, "/proc/%u/fd/%d", gf_process_id(), file);
    int error = posix_fallocate(file, 0, (off_t)size);
    show_life(memory);
    if (!error && !path && fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL) != 0)
        error = errno;
    return map_unless(error, memory);
}

int gf_shared_memory_open(const char *path, bool claim, gf_shared_memory *memory)
{
    int file = open(path, O_RDWR | O_CLOEXEC);
    if (file < 0)
        return errno;
    struct stat about = {0};
    int error =
        (!claim || flock(file, LOCK_EX | LOCK_NB) == 0) && fstat(file, &about) == 0 ? 0 : errno;
    *memory = (gf_shared_memory){.size = (size_t)about.st_size, .handle = file};
    keep_path(memory, path);
    return map_unless(error == EWOULDBLOCK ? EBUSY : error, memory);
}

bool gf_shared_memory_is_claimed(const gf_shared_memory *memory)
{
    return flock((int)memory->handle, LOCK_SH | LOCK_NB) != 0;
}

bool gf_shared_memory_is_abandoned(const gf_shared_memory *memory)
{
    struct flock first_byte = {.l_type = F_WRLCK, .l_len = 1};
    if (fcntl((int)memory->handle, F_OFD_GETLK, &first_byte) != 0 || first_byte.l_type != F_UNLCK)
        return false;
    remove_path(memory);
    return true;
}

void gf_shared_memory_close(gf_shared_memory *memory)
{
    if (!memory->pages)
        return;
    gf_truncation_unguard(memory->pages);
    munmap(memory->pages, memory->size);
    close_file(memory);
    memory->pages = NULL;
}
