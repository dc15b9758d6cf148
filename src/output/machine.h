/* The machine that topo, explain and doctor speak of. */
#ifndef GP_OUTPUT_MACHINE_H
#define GP_OUTPUT_MACHINE_H

#include "plan/plan.h"

typedef struct gp_subject {
    gp_topo_t *topo;
    const char *file; /* NULL for this machine */
    gp_settings_t settings;
} gp_subject_t;

/* Reads the settings, and the file or this machine. It reports a failure itself, and exits. */
gp_subject_t gp_subject_open(const char *file);

enum { GP_USUAL_BYTES = 1 << 20, GP_MOST_GAPS = 4 };

/* For a message of the usual size between two GPUs, or with `remote` between two such machines. */
gp_plan_t gp_subject_plan(const gp_subject_t *subject, int from, int to, bool remote);

/* What the source leaves out and a reader might take for absent, as sentences; returns how many. */
int gp_topo_gaps(const gp_topo_t *topo, const char *gaps[GP_MOST_GAPS]);
/* "8 GPUs, 1 RDMA NIC, 2 NUMA nodes (simulated)" */
void gp_topo_headline(const gp_topo_t *topo, char *text, size_t room);
/* "1 GPU", "2 GPUs" */
const char *gp_plural(int count);

#endif
