/* What is wrong with a job, from its ranks' symptoms. The summary at MPI_Finalize and `gpupath
 * report` both come here. */
#ifndef GP_FINDINGS_FINDING_H
#define GP_FINDINGS_FINDING_H

#include "base/ranks.h"
#include "findings/symptom.h"

typedef struct gp_finding {
    const char *code;             /* stable */
    const gp_symptom_t *symptoms; /* in rank order */
    size_t symptom_count;
    const gp_symptom_t *worst;
    const gp_culprit_t *culprit;                  /* NULL unless it is about waiting */
    uint64_t lost_ns;                             /* by the worst rank */
    uint64_t count, bytes, spent_ns, all_lost_ns; /* summed over the ranks */
    gp_ranks_t ranks;
    bool takes_turns; /* the culprit does, on its GPU */
    bool is_guess;    /* gpupath has not seen what it infers */
    char title[200], evidence[400], fix[300];
} gp_finding_t;

/* Drops the symptoms that the other ranks on their node do not bear out. Call it once. */
void gp_symptoms_judge(gp_symptoms_t *symptoms);
/* Costliest first. They point into `symptoms`, which this sorts, and scales down where a rank's add
 * up to more than it ran. Free the array. */
gp_finding_t *gp_findings_from(gp_symptoms_t *symptoms, size_t *count);

/* Fills in the code and the sentences. */
void gp_finding_describe(gp_finding_t *finding);

enum { GP_FINDING_LINES = 4 };

typedef struct gp_finding_text {
    char lines[GP_FINDING_LINES][448];
} gp_finding_text_t;

/* What it is and cost, where, the evidence, and the fix. */
gp_finding_text_t gp_finding_text(const gp_finding_t *finding, size_t number);

/* NULL past the last gp_trouble_t. */
const char *gp_finding_code(unsigned trouble);

typedef struct gp_rank_in_mpi {
    int rank;
    uint64_t ns;
} gp_rank_in_mpi_t;

typedef struct gp_imbalance_text {
    char text[160];
} gp_imbalance_text_t;

/* What totals alone can say of waiting; empty if the ranks differ little. */
gp_imbalance_text_t gp_imbalance_text(gp_rank_in_mpi_t least, gp_rank_in_mpi_t most,
                                      uint64_t run_ns);

#endif
