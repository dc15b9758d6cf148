#include "interpose/wrap.h"

static int start_all(int count, MPI_Request *requests)
{
    int code = MPI_SUCCESS;
    for (int i = 0; i < count && code == MPI_SUCCESS; i++)
        code = gpupath_engine_start(&requests[i]);
    return code;
}

WRAP(Start, (MPI_Request * request), (request), gpupath_engine_start(request))
WRAP(Startall, (int count, MPI_Request requests[]), (count, requests), start_all(count, requests))

WRAP(Wait, (MPI_Request * request, MPI_Status *status), (request, status),
     gpupath_engine_complete_any(1, request, &(int){0}, NULL, status))
WRAP(Test, (MPI_Request * request, int *flag, MPI_Status *status), (request, flag, status),
     gpupath_engine_complete_any(1, request, &(int){0}, flag, status))

WRAP(Waitany, (int count, MPI_Request requests[], int *index, MPI_Status *status),
     (count, requests, index, status),
     gpupath_engine_complete_any(count, requests, index, NULL, status))
WRAP(Testany, (int count, MPI_Request requests[], int *index, int *flag, MPI_Status *status),
     (count, requests, index, flag, status),
     gpupath_engine_complete_any(count, requests, index, flag, status))

WRAP(Waitall, (int count, MPI_Request requests[], MPI_Status *statuses),
     (count, requests, statuses), gpupath_engine_complete_all(count, requests, NULL, statuses))
WRAP(Testall, (int count, MPI_Request requests[], int *flag, MPI_Status statuses[]),
     (count, requests, flag, statuses),
     gpupath_engine_complete_all(count, requests, flag, statuses))

WRAP(Waitsome, (int count, MPI_Request requests[], int *done, int indices[], MPI_Status statuses[]),
     (count, requests, done, indices, statuses),
     gpupath_engine_complete_some(count, requests, true, done, indices, statuses))
WRAP(Testsome, (int count, MPI_Request requests[], int *done, int indices[], MPI_Status statuses[]),
     (count, requests, done, indices, statuses),
     gpupath_engine_complete_some(count, requests, false, done, indices, statuses))

WRAP(Request_get_status, (MPI_Request request, int *flag, MPI_Status *status),
     (request, flag, status), gpupath_engine_request_status(request, flag, status))
WRAP(Cancel, (MPI_Request * request), (request), gpupath_engine_request_cancel(request))
WRAP(Request_free, (MPI_Request * request), (request), gpupath_engine_request_free(request))
