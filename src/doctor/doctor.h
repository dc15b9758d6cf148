/* Checks on a machine. They read, and change nothing. */
#ifndef GP_DOCTOR_DOCTOR_H
#define GP_DOCTOR_DOCTOR_H

#include "base/settings.h"
#include "base/status.h"
#include "cuda/device_probe.h"
#include "topology/topo.h"

typedef enum gp_verdict {
    GP_VERDICT_OK,
    GP_VERDICT_UNKNOWN,
    GP_VERDICT_WARNING, /* a limit of the machine, or something that may cost speed */
    GP_VERDICT_PROBLEM  /* broken, or set up wrongly */
} gp_verdict_t;

/* Sets of paths. */
enum {
    GP_ON_PEER = 1 << GP_PATH_PEER,
    GP_ON_GDR = 1 << GP_PATH_GDR,
    GP_ON_ALL = GP_ON_PEER | GP_ON_GDR | 1 << GP_PATH_STAGED
};

typedef struct gp_finding {
    const char *check;
    gp_verdict_t verdict;
    unsigned paths; /* that it bears on */
    bool blocks;    /* it stops those paths for every GPU; if the verdict is unknown, it may */
    char detail[600];
    char fix[400]; /* empty if there is nothing to change */
} gp_finding_t;

/* What NVML says of a GPU's health; 0 or GP_UNKNOWN where it would not. */
typedef struct gp_health {
    bool readable;
    gp_answer_t mig;
    uint64_t memory, bar1;
    unsigned width, full_width, generation, full_generation;
    int links_up, links_down;
} gp_health_t;

typedef struct gp_patient {
    const gp_topo_t *topo;
    const gp_settings_t *settings;
    const char *libraries; /* the interposer's folder; NULL if it was not found */
    bool live;             /* if not, what follows is empty */
    gp_device_probe_t probe;
    char driver_version[96];
    gp_health_t health[GP_MAX_GPUS];
    struct {
        char problem[256], version[32], folder[256];
        char cuda_problem[256]; /* why its CUDA module cannot be used; else empty */
    } ucx;
} gp_patient_t;

enum { GP_MOST_FINDINGS = 24 };

/* One finding for each check, always in the same order; returns how many. */
int gp_doctor_examine(gp_patient_t *patient, gp_finding_t findings[GP_MOST_FINDINGS]);
/* Whether the findings leave a path working; `cause` gets the one that decided, or NULL. */
gp_answer_t gp_doctor_path_works(const gp_finding_t *findings, int count, gp_path_t path,
                                 const gp_finding_t **cause);

#endif
