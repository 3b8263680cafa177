/* Finding out by experiment what a driver does with a kind of host memory. */
#ifndef GF_PROOF_H
#define GF_PROOF_H

#include "engine/engine.h"
#include "os/mappings.h"

typedef struct gf_finding {
    ferry_verdict verdict; /* FERRY_VERDICT_MIRRORED: the driver's own way is no good */
    char reason[GF_MESSAGE_MAX];
} gf_finding;

/* For memory like `subject`, whose bytes it never touches. FERRY_MEMORY_SHAREABLE is the back end's
 * allocate(). Fails if the driver refuses such memory. What it sees, the context remembers. */
ferry_status gf_prove(gf_call *call, const gf_mapping *mapping, const gf_shared *subject,
                      gf_finding *finding);

#endif
