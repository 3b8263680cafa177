#include "os/os.h"

#include <linux/mempolicy.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 /* Linux 5.14 */
#endif

size_t gf_page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

typedef struct placement {
    gf_cpu_set cpus;
    char *pages;
    size_t size;
    gf_mutex placed;
} placement;

static void *touch_pages(void *argument)
{
    placement *work = argument;
    gf_lock(&work->placed);
    gf_unlock(&work->placed);
    for (size_t at = 0; at < work->size; at += gf_page_size())
        work->pages[at] = 0;
    return NULL;
}

/* Docker refuses mbind(), but a page still goes to the node of the thread that first touches it. */
static void place_pages(char *pages, size_t size, int numa_node)
{
    unsigned long nodes = 1UL << numa_node;
    if (syscall(SYS_mbind, pages, size, MPOL_PREFERRED, &nodes, 64, 0) == 0)
        return;
    placement work = {.pages = pages, .size = size, .placed = GF_MUTEX_INIT(GF_LOCK_LEAF)};
    gf_cpu_set job;
    gf_job_cpus(&job);
    gf_node_cpus("", numa_node, &work.cpus);
    unsigned near = gf_cpus_intersect(&work.cpus, &job);
    if (near == 0 || near == gf_cpu_count(&job))
        return;
    gf_thread thread;
    gf_lock(&work.placed);
    bool started = gf_thread_start(&thread, "ferry-pages", touch_pages, &work) == 0;
    if (started)
        gf_thread_place(thread, &work.cpus);
    gf_unlock(&work.placed);
    if (started)
        gf_thread_join(thread);
}

void *gf_pages_alloc(size_t size, int numa_node)
{
    if (size > SIZE_MAX / 2)
        return NULL;
    size = gf_round_up(size, gf_page_size());
    size_t slack = size >= GF_HUGE_PAGE ? GF_HUGE_PAGE : 0;
    char *mapping =
        mmap(NULL, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return NULL;

    char *pages = mapping;
    if (slack) {
        size_t head = gf_round_up((uintptr_t)mapping, GF_HUGE_PAGE) - (uintptr_t)mapping;
        pages += head;
        if (head)
            munmap(mapping, head);
        munmap(pages + size, slack - head);
        madvise(pages, size, MADV_HUGEPAGE);
    }
    /* Copy-on-write after a fork could part our view of the pages from the device's. */
    madvise(pages, size, MADV_DONTFORK);
    if (numa_node >= 0 && numa_node < 63)
        place_pages(pages, size, numa_node);
    return pages;
}

void gf_pages_free(void *pages, size_t size)
{
    munmap(pages, size);
}

static bool page_absent(uintptr_t address)
{
    unsigned char resident = 1;
    mincore((void *)(address - address % gf_page_size()), 1, &resident);
    return !(resident & 1);
}

bool gf_pages_untouched(const void *start, size_t size)
{
    /* Not the two ends: allocators keep their own notes there. */
    return page_absent((uintptr_t)start + size / 4) || page_absent((uintptr_t)start + size / 4 * 3);
}

static void advise_whole_pages(void *start, size_t size, size_t page, int advice)
{
    uintptr_t first = gf_round_up((uintptr_t)start, page);
    uintptr_t end = ((uintptr_t)start + size) / page * page;
    if (first < end)
        madvise((void *)first, end - first, advice);
}

void gf_pages_advise_huge(void *start, size_t size)
{
    advise_whole_pages(start, size, GF_HUGE_PAGE, MADV_HUGEPAGE);
}

void gf_pages_populate(void *start, size_t size)
{
    advise_whole_pages(start, size, gf_page_size(), MADV_POPULATE_WRITE);
}
