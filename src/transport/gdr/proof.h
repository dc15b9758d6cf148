/* What counts as proof of GPUDirect RDMA. */
#ifndef GP_TRANSPORT_GDR_PROOF_H
#define GP_TRANSPORT_GDR_PROOF_H

#include <stdbool.h>

/* Whether UCX's description of a finished get shows the NIC at `port` writing straight to GPU
 * memory. The wording is not an interface, so whatever is not recognised proves nothing. */
bool gp_gdr_is_proof(const char *description, const char *port);

#endif
