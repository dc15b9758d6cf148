/* What one rank's totals show to be wrong. doc/findings.md gives each rule and estimate. */
#ifndef GP_FINDINGS_SYMPTOM_H
#define GP_FINDINGS_SYMPTOM_H

#include "findings/rank.h"

typedef enum gp_trouble {
    GP_TROUBLE_FALLBACK,
    GP_TROUBLE_UNSHARED_MEMORY,
    GP_TROUBLE_FAR_NIC,
    GP_TROUBLE_CONTENDED_NIC,
    GP_TROUBLE_FAR_RANK,
    GP_TROUBLE_SHARED_GPU,
    GP_TROUBLE_PAGEABLE,
    GP_TROUBLE_TINY_MESSAGES,
    GP_TROUBLE_CHURN,
    GP_TROUBLE_SLOW_LINK,
    GP_TROUBLE_LATE_SENDER,
    GP_TROUBLE_STAGED_BY_HAND,
    GP_TROUBLE_LATE_RECEIVER,
    GP_TROUBLE_LATE_ARRIVAL,
    GP_TROUBLE_SLOW_SPELL,
    GP_TROUBLE_COUNT
} gp_trouble_t;

/* It holds no pointer, since ranks send these to one another. */
typedef struct gp_symptom {
    /* Symptoms that agree in these make one finding. */
    uint8_t trouble, reason, flag, path;
    uint8_t culprit; /* for waiting: one more than its place among the culprits */

    uint32_t flags;    /* of the rank's file */
    bool has_near_gpu; /* its node has a GPU with a NIC in reach */
    uint16_t site;     /* that lost the most, as did `peer` */
    int32_t rank, peer;
    uint64_t count, bytes, spent_ns, lost_ns, run_ns;

    /* A shared GPU or a crowded NIC is a trouble only in the light of the node's other ranks. */
    uint64_t machine, device;
    int32_t devices; /* of that kind, which the node has to offer */

    gp_place_text_t place; /* the site in words, which the caller fills in */
    char detail[200];
} gp_symptom_t;

typedef enum gp_culprit_scope {
    GP_CULPRIT_RANK,
    GP_CULPRIT_NODE,
    GP_CULPRIT_MANY
} gp_culprit_scope_t;

/* Where waiting began. Of several ranks, it names the one that cost the most. */
typedef struct gp_culprit {
    gp_culprit_scope_t scope;
    int rank;
    unsigned rank_count, gpu;
    const char *host, *call; /* the second may be NULL */
    gp_place_text_t place;
    uint64_t caused_ns, from_ns, to_ns;
    bool in_mpi; /* it was late because its own calls took long */
} gp_culprit_t;

/* Zeroed, it is empty. */
typedef struct gp_symptoms {
    gp_symptom_t *all;
    gp_culprit_t *culprits;
    size_t count, culprit_count;
} gp_symptoms_t;

void gp_symptoms_add(gp_symptoms_t *symptoms, const gp_symptom_t *symptom);

/* Start with only `rank` set. */
typedef struct gp_examination {
    gp_rank_t *rank;
    gp_map_t cases, blame;
    uint64_t direct_messages;
    uint64_t unclaimed_ns; /* of the total at hand */
} gp_examination_t;

void gp_examination_add(gp_examination_t *examination, const gp_receipt_t *total);
/* Appends the rank's symptoms. */
void gp_examination_finish(gp_examination_t *examination, gp_symptoms_t *symptoms);

/* Whether it cost enough of the run to be worth a reader's time. */
bool gp_symptom_matters(const gp_symptom_t *symptom);
/* The higher bar for times that also vary by chance. */
uint64_t gp_least_waiting_ns(uint64_t run_ns);

#endif
