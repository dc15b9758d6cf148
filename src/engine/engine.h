/* What the wrappers in src/interpose call.
 *
 * Each function behaves as the MPI call of the same name, and raises its own errors through the
 * communicator's handler. All but the first three need a running engine. */
#ifndef GP_ENGINE_ENGINE_H
#define GP_ENGINE_ENGINE_H

#include "engine/mpi_compat.h"
#include "record/format.h"

int gpupath_engine_init(int *argc, char ***argv, int required, int *provided);
int gpupath_engine_finalize(void);
/* From MPI_Init until MPI_Finalize has run the program's own callbacks on MPI_COMM_SELF. */
bool gpupath_engine_running(void);

/* One side of a message, as the program gave it. The call decides the send mode. */
typedef struct gp_message {
    gp_call_t call;
    const void *caller; /* where it returns to in the program */
    const void *buffer;
    gp_count_t count;
    MPI_Datatype type;
    int peer, tag;
    MPI_Comm comm;
} gp_message_t;

/* Either message may be NULL. The first waits, the second returns a request. */
int gpupath_engine_exchange(const gp_message_t *send, const gp_message_t *receive,
                            MPI_Status *status);
int gpupath_engine_post(const gp_message_t *send, const gp_message_t *receive,
                        MPI_Request *request);
int gpupath_engine_persist(const gp_message_t *message, MPI_Request *request);
int gpupath_engine_start(MPI_Request *request);

/* With no `flag` it waits; with `message` it matches. The pattern has no buffer. */
int gpupath_engine_probe(const gp_message_t *pattern, int *flag, MPI_Message *message,
                         MPI_Status *status);
/* Takes the call, buffer, count and type from `receive`. With no `request` it waits. */
int gpupath_engine_receive_matched(const gp_message_t *receive, MPI_Message *message,
                                   MPI_Request *request, MPI_Status *status);

/* These take any mix of gpupath's requests and MPI's own. With no `flag` they wait. */
int gpupath_engine_complete_all(int count, MPI_Request *requests, int *flag, MPI_Status *statuses);
int gpupath_engine_complete_any(int count, MPI_Request *requests, int *index, int *flag,
                                MPI_Status *status);
int gpupath_engine_complete_some(int count, MPI_Request *requests, bool wait, int *completed,
                                 int *indices, MPI_Status *statuses);
int gpupath_engine_request_status(MPI_Request request, int *flag, MPI_Status *status);
/* Whether it is one of gpupath's, and if so whether it is active. */
bool gpupath_engine_request_is_own(MPI_Request request, bool *active);
int gpupath_engine_request_cancel(MPI_Request *request);
int gpupath_engine_request_free(MPI_Request *request);

/* Collective over a communicator just made from `parent`, which may be null: agrees on its id. */
void gpupath_engine_comm_created(MPI_Comm parent, MPI_Comm comm);

typedef struct gp_duplication {
    MPI_Comm parent;
    uint64_t id; /* for its copy, until that is made */
    struct gp_duplication *outer;
} gp_duplication_t;

/* Around any call of MPI's that may copy attributes. The second returns `code`. */
void gpupath_engine_comm_copy_begin(gp_duplication_t *frame, MPI_Comm parent, bool nonblocking);
int gpupath_engine_comm_copy_end(int code);
void gpupath_engine_comm_named(MPI_Comm comm, const char *name);
int gpupath_engine_comm_free(MPI_Comm *comm);
int gpupath_engine_comm_disconnect(MPI_Comm *comm);
int gpupath_engine_type_free(MPI_Datatype *type);

/* For `gpupath accept` and `bench`: changes GPUPATH_PATH, a gp_path_t, while no transfer is under
 * way. */
void gpupath_engine_prefer(int path);

#endif
