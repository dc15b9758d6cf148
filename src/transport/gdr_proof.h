/* What counts as proof of GPUDirect RDMA. */
#ifndef GP_TRANSPORT_GDR_PROOF_H
#define GP_TRANSPORT_GDR_PROOF_H

#include <stdbool.h>

/* 1.16. Before that, the protocols that describe themselves were experimental, and the others
 * finish small reads with the CPU. */
enum { GP_OLDEST_UCX = 1016 };

/* Whether UCX's description of a finished get shows the NIC at `port` writing straight to GPU
 * memory. The wording is not an interface, so whatever is not recognised proves nothing. */
bool gp_gdr_is_proof(const char *description, const char *port);

#endif
