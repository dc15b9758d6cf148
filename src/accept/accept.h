/* The MPI program behind `gpupath accept`. */
#ifndef GP_ACCEPT_ACCEPT_H
#define GP_ACCEPT_ACCEPT_H

#include "record/format.h"

#include <stddef.h>

/* One way of sending. A message's tag is its trial's index. */
typedef struct gp_trial {
    const char *name;
    bool from_gpu, to_gpu;
    bool by_mpi; /* if that is trusted */
    gp_path_t preferred;
    size_t bytes; /* 0 for the largest */
} gp_trial_t;

enum { GP_TRIALS = 11 };
extern const gp_trial_t gp_trials[GP_TRIALS];

/* Every rank sends to every other. `wrong` has a count of wrong bytes for each sender and trial. */
void gp_accept_exchange(size_t largest, uint64_t *wrong);

/* What one rank received from one other in one trial. */
typedef struct gp_arrived {
    gp_receipt_t receipt; /* of the last such message */
    gp_receipt_t sent;    /* of the last that went the other way */
    char nic[64];
    uint64_t wrong;
} gp_arrived_t;

typedef struct gp_accept_job {
    int ranks;
    const char (*hosts)[64];
    const gp_arrived_t *arrived; /* by receiver, sender and trial */
    unsigned required;           /* a bit for each path */
    bool simulated, trusts_mpi;
    const char *why; /* it does, or does not */
} gp_accept_job_t;

/* Prints it; returns whether the job passed. */
bool gp_accept_verdict(const gp_accept_job_t *job);

#endif
