/* When each rank came to each of its messages and collectives. It takes about 15 bytes for each. */
#ifndef GP_REPORT_WAITING_ARRIVALS_H
#define GP_REPORT_WAITING_ARRIVALS_H

#include "report/waiting/history.h"

/* Ranks are given as the places of their files in the run. */
typedef struct gp_arrival {
    uint64_t ns;
    int file; /* -1 if there is none */
    uint16_t site;
} gp_arrival_t;

typedef struct gp_arrivals gp_arrivals_t;

gp_arrivals_t *gp_arrivals_create(const gp_report_t *report);
void gp_arrivals_add(gp_arrivals_t *arrivals, int file, gp_history_t *history);
void gp_arrivals_destroy(gp_arrivals_t *arrivals);

/* When the other side posted that message. */
gp_arrival_t gp_arrivals_post(const gp_arrivals_t *arrivals, const gp_event_t *message);
/* When it came back to MPI to complete it, if it had been away for long. */
gp_arrival_t gp_arrivals_return(const gp_arrivals_t *arrivals, const gp_event_t *message);
/* The last member that came to that collective, or came back to it, by `ns`. */
gp_arrival_t gp_arrivals_last(gp_arrivals_t *arrivals, const gp_event_t *collective, uint64_t ns);

#endif
