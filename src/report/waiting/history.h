/* One rank's stays in MPI and its sides of messages and collectives, on the job's clock. */
#ifndef GP_REPORT_WAITING_HISTORY_H
#define GP_REPORT_WAITING_HISTORY_H

#include "report/clocks.h"

typedef struct gp_event {
    uint64_t start_ns, end_ns; /* one that is pending never ends */
    uint64_t id;               /* of a message, or of a series of collectives */
    union {
        int32_t peer;
        int32_t number; /* in its series */
    };
    float bytes;
    uint16_t site, thread;
    uint8_t path, size_class;
    uint8_t op;          /* GP_OP_CALL for a probe that found this receive's message */
    bool awaits_all : 1; /* a collective that cannot end before every member has come */
    bool in_world : 1;
    bool has_request : 1; /* so any thread may wait for it */
    bool selected : 1;    /* a transfer that the filter has */
} gp_event_t;

typedef struct gp_history {
    gp_stay_t *stays;   /* of one thread, in order */
    gp_event_t *events; /* of every thread */
    size_t stay_count, event_count;
    size_t looked_at; /* the next search mostly ends near the last */
} gp_history_t;

gp_history_t gp_history_read(gp_source_t *source, uint16_t thread, gp_job_clock_t clock);
/* The stay that holds that time, or NULL. */
const gp_stay_t *gp_history_stay_at(gp_history_t *history, uint64_t ns);
void gp_history_free(gp_history_t *history);

#endif
