#include "bench/comparison.h"
#include "support/failure.h"

void comparisons_conditions(comparisons *all, session *open)
{
    (void)all, (void)open;
    refuse("--conditions runs only on Linux");
}
