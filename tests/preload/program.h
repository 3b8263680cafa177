/* For the programs that the launcher's tests run. They know nothing of gpuferry. */
#ifndef PRELOAD_PROGRAM_H
#define PRELOAD_PROGRAM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

#define EXPECT(condition) ((condition) ? (void)0 : fail(#condition, __FILE__, __LINE__))
_Noreturn void fail(const char *condition, const char *file, int line);

/* A program's arguments are how it finds the driver ("linked" or "looked-up"), a scenario's name,
 * and that one's two numbers. */
typedef struct scenario {
    const char *name;
    void (*run)(size_t first, size_t second);
} scenario;

/* These are each program's own. The list ends with an empty entry. */
extern const scenario scenarios[];
void look_up_functions(void);

size_t random_below(uint64_t *seed, size_t limit);
void fill_randomly(unsigned char *bytes, size_t size, uint64_t *seed);
unsigned long long hash_of(const unsigned char *bytes, size_t size);
bool is_all(const unsigned char *bytes, unsigned char value, size_t size);

/* The same box at a random place on two sides, in at most `room` bytes of each. */
typedef struct random_box {
    size_t extent[3];
    struct box_place {
        size_t origin[3];
        size_t pitch;
        size_t rows;
    } host, device;
} random_box;

random_box choose_box(uint64_t *seed, size_t room, bool has_depth);

/* Runs `work` on a thread for each element, side by side. */
void run_threads(void *(*work)(void *), void *elements, size_t count, size_t element_size);

size_t gpuferry_threads(void);

#endif
