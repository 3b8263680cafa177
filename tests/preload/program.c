#include "program.h"

#include <glob.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

void fail(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: failed: %s\n", file, line, condition);
    _Exit(EXIT_FAILURE);
}

static uint64_t next_random(uint64_t *seed)
{
    *seed = *seed * UINT64_C(6364136223846793005) + 1;
    return *seed ^ *seed >> 33;
}

size_t random_below(uint64_t *seed, size_t limit)
{
    return (next_random(seed) >> 8) % limit;
}

void fill_randomly(unsigned char *bytes, size_t size, uint64_t *seed)
{
    for (size_t i = 0; i + 8 <= size; i += 8)
        memcpy(bytes + i, &(uint64_t){next_random(seed)}, 8);
}

unsigned long long hash_of(const unsigned char *bytes, size_t size)
{
    uint64_t hash = 0;
    for (uint64_t i = 0, word = 0; i + 8 <= size; i += 8) {
        memcpy(&word, bytes + i, 8);
        hash = (hash ^ hash >> 29 ^ word) * UINT64_C(6364136223846793005);
    }
    return hash;
}

bool is_all(const unsigned char *bytes, unsigned char value, size_t size)
{
    return bytes[0] == value && memcmp(bytes, bytes + 1, size - 1) == 0;
}

static struct box_place choose_place(uint64_t *seed, const size_t extent[3], bool has_depth)
{
    if (random_below(seed, 3) == 0)
        return (struct box_place){.pitch = extent[0], .rows = extent[1]};
    struct box_place place = {.origin = {random_below(seed, extent[0] / 8),
                                         random_below(seed, extent[1] / 8 + 1),
                                         has_depth ? random_below(seed, 2) : 0}};
    place.pitch = place.origin[0] + extent[0] + random_below(seed, extent[0] / 8);
    place.rows = place.origin[1] + extent[1] + random_below(seed, extent[1] / 8 + 1);
    return place;
}

random_box choose_box(uint64_t *seed, size_t room, bool has_depth)
{
    size_t depth = has_depth ? 1 + random_below(seed, 3) : 1;
    size_t slice = room / 2 / (depth + has_depth); /* margins add less than that again */
    size_t width = random_below(seed, 4) ? 1024 + random_below(seed, 12000) : 64;
    random_box box = {.extent = {width, slice / width, depth}};
    box.host = choose_place(seed, box.extent, has_depth);
    box.device = choose_place(seed, box.extent, has_depth);
    return box;
}

void run_threads(void *(*work)(void *), void *elements, size_t count, size_t element_size)
{
    pthread_t threads[8];
    for (size_t i = 0; i < count; i++)
        EXPECT(pthread_create(&threads[i], NULL, work, (char *)elements + i * element_size) == 0);
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

size_t gpuferry_threads(void)
{
    glob_t names;
    size_t count = 0;
    EXPECT(glob("/proc/self/task/*/comm", 0, NULL, &names) == 0);
    for (size_t i = 0; i < names.gl_pathc; i++) {
        char name[32] = "";
        FILE *file = fopen(names.gl_pathv[i], "r");
        count += file && fgets(name, sizeof name, file) && strncmp(name, "ferry-", 6) == 0;
        if (file)
            fclose(file);
    }
    globfree(&names);
    return count;
}

int main(int argc, char **argv)
{
    EXPECT(argc >= 3);
    if (strcmp(argv[1], "looked-up") == 0)
        look_up_functions();
    const scenario *chosen = scenarios;
    while (chosen->name && strcmp(chosen->name, argv[2]) != 0)
        chosen++;
    EXPECT(chosen->name);
    chosen->run(argc > 3 ? strtoull(argv[3], NULL, 10) : 0,
                argc > 4 ? strtoull(argv[4], NULL, 10) : 0);
    return EXIT_SUCCESS;
}
