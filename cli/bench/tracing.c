/* `gpuferry bench --tracing FILE`: the same copies with and without a trace being written. */
#include "bench/comparison.h"
#include "support/failure.h"

#include <gpuferry/trace.h>

static const char *path;

static void start_tracing(timed_method *self)
{
    (void)self;
    must(ferry_trace_start(path));
}

static void stop_tracing(timed_method *self)
{
    (void)self;
    must(ferry_trace_stop());
}

void comparisons_tracing(comparisons *all)
{
    path = all->trace_path;
    for (size_t i = 0; i < all->size_count; i++) {
        for (direction way = DOWNLOAD; way <= UPLOAD; way++) {
            test_data *load = test_data_create_flat(all->open, all->sizes[i], HOST_PAGEABLE, way);
            timed_method timed_methods[] = {
                {"gpuferry, traced", .before = start_tracing, .start = start_by_gpuferry,
                 .after = stop_tracing, .test_data = load},
                {"gpuferry", .start = start_by_gpuferry, .test_data = load},
            };
            compare_methods(all, "tracing", direction_name(way), "Tracing", timed_methods,
                            COUNT(timed_methods));
            test_data_destroy(load);
        }
    }
}
