/* Anyone who can open a named file can truncate it, and touching its mapping then raises SIGBUS. A
 * guarded mapping turns into zeroed memory instead. Other faults go to the handler that was there
 * before. */
#ifndef GF_TRUNCATION_H
#define GF_TRUNCATION_H

#include <stddef.h>

/* Gives 0 or an errno. */
int gf_truncation_guard(void *pages, size_t size);
/* Does nothing for pages that are not guarded. */
void gf_truncation_unguard(void *pages);

#endif
