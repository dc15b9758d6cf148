#include "interpose/wrap.h"

#define MESSAGE(name, ...) (&(gp_message_t){GP_CALL_##name, __VA_ARGS__})

#define ONE_PARAMETERS buf, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm
#define ONE            buf, count, type, peer, tag, comm

#define SEND_FORMS(blocking, nonblocking, persistent)                                     \
    WRAP(blocking, (const void *ONE_PARAMETERS), (ONE),                                   \
         gpupath_engine_exchange(MESSAGE(blocking, ONE), NULL, MPI_STATUS_IGNORE))        \
    WRAP(nonblocking, (const void *ONE_PARAMETERS, MPI_Request *request), (ONE, request), \
         gpupath_engine_post(MESSAGE(nonblocking, ONE), NULL, request))                   \
    WRAP(persistent, (const void *ONE_PARAMETERS, MPI_Request *request), (ONE, request),  \
         gpupath_engine_persist(MESSAGE(persistent, ONE), request))

SEND_FORMS(Send, Isend, Send_init)
SEND_FORMS(Ssend, Issend, Ssend_init)
SEND_FORMS(Rsend, Irsend, Rsend_init)
SEND_FORMS(Bsend, Ibsend, Bsend_init)

WRAP(Recv, (void *ONE_PARAMETERS, MPI_Status *status), (ONE, status),
     gpupath_engine_exchange(NULL, MESSAGE(Recv, ONE), status))
WRAP(Irecv, (void *ONE_PARAMETERS, MPI_Request *request), (ONE, request),
     gpupath_engine_post(NULL, MESSAGE(Irecv, ONE), request))
WRAP(Recv_init, (void *ONE_PARAMETERS, MPI_Request *request), (ONE, request),
     gpupath_engine_persist(MESSAGE(Recv_init, ONE), request))

#define SENDRECV(name, engine_call, last_type)                                             \
    WRAP(name,                                                                             \
         (const void *out, int out_count, MPI_Datatype out_type, int to, int out_tag,      \
          void *ONE_PARAMETERS, last_type last),                                           \
         (out, out_count, out_type, to, out_tag, ONE, last),                               \
         engine_call(MESSAGE(name, out, out_count, out_type, to, out_tag, comm),           \
                     MESSAGE(name, ONE), last))                                            \
    WRAP(name##_replace,                                                                   \
         (void *buf, int count, MPI_Datatype type, int to, int out_tag, int peer, int tag, \
          MPI_Comm comm, last_type last),                                                  \
         (buf, count, type, to, out_tag, peer, tag, comm, last),                           \
         engine_call(MESSAGE(name##_replace, buf, count, type, to, out_tag, comm),         \
                     MESSAGE(name##_replace, ONE), last))

SENDRECV(Sendrecv, gpupath_engine_exchange, MPI_Status *)
#if HAVE_DECL_MPI_ISENDRECV
SENDRECV(Isendrecv, gpupath_engine_post, MPI_Request *)
#endif

WRAP(Probe, (int peer, int tag, MPI_Comm comm, MPI_Status *status), (peer, tag, comm, status),
     gpupath_engine_probe(peer, tag, comm, NULL, NULL, status))
WRAP(Iprobe, (int peer, int tag, MPI_Comm comm, int *flag, MPI_Status *status),
     (peer, tag, comm, flag, status), gpupath_engine_probe(peer, tag, comm, flag, NULL, status))
WRAP(Mprobe, (int peer, int tag, MPI_Comm comm, MPI_Message *message, MPI_Status *status),
     (peer, tag, comm, message, status),
     gpupath_engine_probe(peer, tag, comm, NULL, message, status))
WRAP(Improbe,
     (int peer, int tag, MPI_Comm comm, int *flag, MPI_Message *message, MPI_Status *status),
     (peer, tag, comm, flag, message, status),
     gpupath_engine_probe(peer, tag, comm, flag, message, status))

#define MATCHED(name) MESSAGE(name, buf, count, type, 0, 0, MPI_COMM_NULL)

WRAP(Mrecv, (void *buf, int count, MPI_Datatype type, MPI_Message *message, MPI_Status *status),
     (buf, count, type, message, status),
     gpupath_engine_receive_matched(MATCHED(Mrecv), message, NULL, status))
WRAP(Imrecv, (void *buf, int count, MPI_Datatype type, MPI_Message *message, MPI_Request *request),
     (buf, count, type, message, request),
     gpupath_engine_receive_matched(MATCHED(Imrecv), message, request, MPI_STATUS_IGNORE))

WRAP(Type_free, (MPI_Datatype * type), (type), gpupath_engine_type_free(type))
