#include "interpose/wrap.h"

static int start_all(int count, MPI_Request *requests)
{
    int code = MPI_SUCCESS;
    for (int i = 0; i < count && code == MPI_SUCCESS; i++)
        code = gp_engine_start(&requests[i]);
    return code;
}

#define STARTS(count, requests)                                                          \
    (gp_watch_wait_t wait; gp_watch_starting(&wait, count, requests)), gp_watch_started, \
        (&wait, ), ()

WATCH(Start, (MPI_Request * request), (request), gp_engine_start(request), STARTS(1, request))
WATCH(Startall, (int count, MPI_Request requests[]), (count, requests), start_all(count, requests),
      STARTS(count, requests))

#define BEGIN_any  gp_watch_wait_begin
#define BEGIN_some gp_watch_wait_begin
#define BEGIN_all  gp_watch_wait_begin_all

/* `which` is any, all or some, and the rest are the call's results. */
#define AWAITS(how, count, requests, statuses, status_count, which, ...)                \
    (gp_watch_wait_t wait; (statuses) = BEGIN_##which(&wait, count, requests, statuses, \
                                                      status_count, GP_AWAITED_##how)), \
        gp_watch_wait_##which, (&wait, ), (, __VA_ARGS__)

WATCH(Wait, (MPI_Request * request, MPI_Status *status), (request, status),
      gp_engine_complete_any(1, request, &(int){0}, NULL, status),
      AWAITS(SURELY, 1, request, status, 1, any, NULL, NULL))
WATCH(Test, (MPI_Request * request, int *flag, MPI_Status *status), (request, flag, status),
      gp_engine_complete_any(1, request, &(int){0}, flag, status),
      AWAITS(NOT, 1, request, status, 1, any, NULL, flag))

WATCH(Waitany, (int count, MPI_Request requests[], int *index, MPI_Status *status),
      (count, requests, index, status),
      gp_engine_complete_any(count, requests, index, NULL, status),
      AWAITS(AMONG_OTHERS, count, requests, status, 1, any, index, NULL))
WATCH(Testany, (int count, MPI_Request requests[], int *index, int *flag, MPI_Status *status),
      (count, requests, index, flag, status),
      gp_engine_complete_any(count, requests, index, flag, status),
      AWAITS(NOT, count, requests, status, 1, any, index, flag))

WATCH(Waitall, (int count, MPI_Request requests[], MPI_Status *statuses),
      (count, requests, statuses), gp_engine_complete_all(count, requests, NULL, statuses),
      AWAITS(AMONG_OTHERS, count, requests, statuses, count, all, NULL))
WATCH(Testall, (int count, MPI_Request requests[], int *flag, MPI_Status statuses[]),
      (count, requests, flag, statuses), gp_engine_complete_all(count, requests, flag, statuses),
      AWAITS(NOT, count, requests, statuses, count, all, flag))

WATCH(Waitsome,
      (int count, MPI_Request requests[], int *done, int indices[], MPI_Status statuses[]),
      (count, requests, done, indices, statuses),
      gp_engine_complete_some(count, requests, true, done, indices, statuses),
      AWAITS(AMONG_OTHERS, count, requests, statuses, count, some, done, indices))
WATCH(Testsome,
      (int count, MPI_Request requests[], int *done, int indices[], MPI_Status statuses[]),
      (count, requests, done, indices, statuses),
      gp_engine_complete_some(count, requests, false, done, indices, statuses),
      AWAITS(NOT, count, requests, statuses, count, some, done, indices))

WRAP(Request_get_status, TIMED(Request_get_status),
     (MPI_Request request, int *flag, MPI_Status *status), (request, flag, status),
     gp_engine_request_status(request, flag, status))
WATCH(Cancel, (MPI_Request * request), (request), gp_engine_request_cancel(request),
      (gp_engine.has_cancelled = true), (void), (), ())
WATCH(Request_free, (MPI_Request * request), (request), gp_engine_request_free(request),
      (gp_watch_freeing(request)), (void), (), ())

#if GP_WRAPS_MPI_4_1
GP_DECLARE_MPI(MPI_Request_get_status_any, (int, const MPI_Request *, int *, int *, MPI_Status *))

static bool is_active(MPI_Request request)
{
    bool active;
    int index = MPI_UNDEFINED;
    int done = 1;
    if (gp_engine_request_is_own(request, &active))
        return active;
    PMPI_Request_get_status_any(1, &request, &index, &done, MPI_STATUS_IGNORE);
    return !done || index != MPI_UNDEFINED;
}

static MPI_Status *status_at(MPI_Status *statuses, int i)
{
    return statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : &statuses[i];
}

static int look_at_all(int count, const MPI_Request *requests, int *flag, MPI_Status *statuses)
{
    int code = MPI_SUCCESS;
    *flag = 1;
    for (int i = 0; i < count && *flag && code == MPI_SUCCESS; i++)
        code = gp_engine_request_status(requests[i], flag, status_at(statuses, i));
    return code;
}

/* Stops when `most` are found complete. */
static int look_at_some(int count, const MPI_Request *requests, int most, int *found, int *indices,
                        MPI_Status *statuses)
{
    int code = MPI_SUCCESS;
    *found = MPI_UNDEFINED;
    for (int i = 0, done = 0; i < count && *found != most && code == MPI_SUCCESS; i++) {
        if (!is_active(requests[i]))
            continue;
        *found = *found == MPI_UNDEFINED ? 0 : *found;
        code = gp_engine_request_status(requests[i], &done, status_at(statuses, *found));
        if (done)
            indices[(*found)++] = i;
    }
    return code;
}

static int look_at_any(int count, const MPI_Request *requests, int *index, int *flag,
                       MPI_Status *status)
{
    int found;
    *index = MPI_UNDEFINED;
    int code = look_at_some(count, requests, 1, &found, index,
                            status == MPI_STATUS_IGNORE ? MPI_STATUSES_IGNORE : status);
    *flag = found != 0;
    return found == MPI_UNDEFINED ? PMPI_Request_get_status(MPI_REQUEST_NULL, flag, status) : code;
}

WRAP(Request_get_status_all, TIMED(Request_get_status_all),
     (int count, const MPI_Request requests[], int *flag, MPI_Status *statuses),
     (count, requests, flag, statuses), look_at_all(count, requests, flag, statuses))
WRAP(Request_get_status_any, TIMED(Request_get_status_any),
     (int count, const MPI_Request requests[], int *index, int *flag, MPI_Status *status),
     (count, requests, index, flag, status), look_at_any(count, requests, index, flag, status))
WRAP(Request_get_status_some, TIMED(Request_get_status_some),
     (int count, const MPI_Request requests[], int *done, int indices[], MPI_Status *statuses),
     (count, requests, done, indices, statuses),
     look_at_some(count, requests, count, done, indices, statuses))
#endif
