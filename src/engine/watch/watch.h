/* Watching: MPI gets each of the program's calls, and gpupath writes down what it sees.
 *
 * The wrappers call one of these before MPI's own call, and one after it.
 * Thread-safe; call without the lock. */
#ifndef GP_ENGINE_WATCH_WATCH_H
#define GP_ENGINE_WATCH_WATCH_H

#include "engine/watch/plain.h"
#include "engine/watch/watched.h"

void gp_watch_open(void);
void gp_watch_close(void);

/* After a blocking call. */
void gp_watch_ended(gp_watched_t *watched, int code, const MPI_Status *status);
/* Around a blocking call that only sends, or only receives. */
typedef struct gp_watch_call {
    bool is_plain;
    gp_plain_t plain;
    gp_watched_t *watched;
    gp_stay_timer_t timer;
} gp_watch_call_t;

void gp_watch_call_begin(gp_watch_call_t *call, const gp_message_t *message, gp_op_t op);
void gp_watch_call_end(gp_watch_call_t *call, int code, const MPI_Status *status);

/* After a call that makes a request. One that has not been started is persistent. */
void gp_watch_posted(gp_watched_t *watched, int code, const MPI_Request *request);
/* After a collective, whose `request` is NULL if it is blocking. */
void gp_watch_operated(gp_watched_t *watched, int code, const MPI_Request *request);

/* Before a probe that blocks. */
void gp_watch_probing(const gp_message_t *pattern);
/* After that, or MPI_Improbe, which alone has a `flag`. One that gives a `message` is where its
 * receive takes its place in MPI's order. */
void gp_watch_probed(int code, const gp_message_t *pattern, const int *flag,
                     const MPI_Message *message, const MPI_Status *status);
/* Before that receive. The result has been started. */
gp_watched_t *gp_watch_matched(const gp_message_t *receive, const MPI_Message *message,
                               gp_awaited_t how);

/* Before MPI_Request_free. */
void gp_watch_freeing(const MPI_Request *request);

enum { GP_FEW_REQUESTS = 16 };

/* The requests of one call that starts, waits or tests. They are out of the table meanwhile, since
 * another thread can be given a handle as soon as MPI has freed it. */
typedef struct gp_watch_wait {
    int count;
    const MPI_Request *requests;
    bool peeked;          /* the statuses were read before the call, which is given none */
    MPI_Status *statuses; /* the program's, or room for those that it ignores */
    gp_watched_t **entries, *few_entries[GP_FEW_REQUESTS];
    MPI_Status *own_statuses, few_statuses[GP_FEW_REQUESTS];
} gp_watch_wait_t;

/* Returns the statuses to give to MPI, of which it will set `status_count` at most. */
MPI_Status *gp_watch_wait_begin(gp_watch_wait_t *wait, int count, const MPI_Request *requests,
                                MPI_Status *statuses, int status_count, gp_awaited_t how);
/* The same for MPI_Waitall, whose `how` is not GP_AWAITED_NOT, and for MPI_Testall. */
MPI_Status *gp_watch_wait_begin_all(gp_watch_wait_t *wait, int count, const MPI_Request *requests,
                                    MPI_Status *statuses, int status_count, gp_awaited_t how);
/* One of these follows, with the call's results. `flag` and `index` are NULL where it has none. */
void gp_watch_wait_any(gp_watch_wait_t *wait, int code, const int *index, const int *flag);
void gp_watch_wait_all(gp_watch_wait_t *wait, int code, const int *flag);
void gp_watch_wait_some(gp_watch_wait_t *wait, int code, const int *done, const int *indices);

/* Around MPI_Start or MPI_Startall, which may give a request a new handle. */
void gp_watch_starting(gp_watch_wait_t *wait, int count, const MPI_Request *requests);
void gp_watch_started(gp_watch_wait_t *wait, int code);

#endif
