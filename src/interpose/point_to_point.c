#include "interpose/wrap.h"

#define MESSAGE(name, ...) (&(gp_message_t){GP_CALL_##name, caller, __VA_ARGS__})

#define DATA_PARAMETERS(number) buf, number count, MPI_Datatype type
#define ONE_PARAMETERS(number)  DATA_PARAMETERS(number), int peer, int tag, MPI_Comm comm
#define ONE                     buf, count, type, peer, tag, comm
#define ON_DEVICE               DEVICE(buf, count, type)

/* How each form of call is watched. A receive's size and sender are only in its status. */
#define OWN_STATUS(status) \
    MPI_Status own;        \
    (status) = (status) == MPI_STATUS_IGNORE ? &own : (status)
#define STARTED(how, ...) gp_watched_start(gp_watched_messages(__VA_ARGS__), GP_AWAITED_##how)
#define RECEIVES(receive, status)                                                                \
    (OWN_STATUS(status); gp_watch_call_t call; gp_watch_call_begin(&call, receive, GP_OP_RECV)), \
        gp_watch_call_end, (&call, ), (, status)
#define SENDS(send)                                                                          \
    (gp_watch_call_t call; gp_watch_call_begin(&call, send, GP_OP_SEND)), gp_watch_call_end, \
        (&call, ), (, &gp_engine.empty_status)
#define ENDS(watched, status) \
    (OWN_STATUS(status); gp_watched_t *w = (watched)), gp_watch_ended, (w, ), (, status)
#define POSTS(watched, request)          (gp_watched_t *w = (watched)), gp_watch_posted, (w, ), (, request)
#define EXCHANGES(send, receive, status) ENDS(STARTED(SURELY, send, receive), status)
#define BEGINS(send, receive, request)   POSTS(STARTED(NOT, send, receive), request)
#define PERSISTS(send, receive, request) POSTS(gp_watched_messages(send, receive), request)

#define SEND_FORMS(blocking, nonblocking, persistent, c, number)                           \
    CARRY(blocking##c, SELF_TIMED, ON_DEVICE, (const void *ONE_PARAMETERS(number)), (ONE), \
          gp_engine_exchange(MESSAGE(blocking, ONE), NULL, MPI_STATUS_IGNORE),             \
          SENDS(MESSAGE(blocking, ONE)))                                                   \
    CARRY(nonblocking##c, TIMED(nonblocking), ON_DEVICE,                                   \
          (const void *ONE_PARAMETERS(number), MPI_Request *request), (ONE, request),      \
          gp_engine_post(MESSAGE(nonblocking, ONE), NULL, request),                        \
          BEGINS(MESSAGE(nonblocking, ONE), NULL, request))                                \
    CARRY(persistent##c, TIMED(persistent), ON_DEVICE,                                     \
          (const void *ONE_PARAMETERS(number), MPI_Request *request), (ONE, request),      \
          gp_engine_persist(MESSAGE(persistent, ONE), request),                            \
          PERSISTS(MESSAGE(persistent, ONE), NULL, request))

#define MATCHED(name) MESSAGE(name, buf, count, type, 0, 0, MPI_COMM_NULL)

#define RECEIVE_FORMS(c, number)                                                                   \
    CARRY(Recv##c, SELF_TIMED, ON_DEVICE, (void *ONE_PARAMETERS(number), MPI_Status *status),      \
          (ONE, status), gp_engine_exchange(NULL, MESSAGE(Recv, ONE), status),                     \
          RECEIVES(MESSAGE(Recv, ONE), status))                                                    \
    CARRY(Irecv##c, TIMED(Irecv), ON_DEVICE, (void *ONE_PARAMETERS(number), MPI_Request *request), \
          (ONE, request), gp_engine_post(NULL, MESSAGE(Irecv, ONE), request),                      \
          BEGINS(NULL, MESSAGE(Irecv, ONE), request))                                              \
    CARRY(Recv_init##c, TIMED(Recv_init), ON_DEVICE,                                               \
          (void *ONE_PARAMETERS(number), MPI_Request *request), (ONE, request),                    \
          gp_engine_persist(MESSAGE(Recv_init, ONE), request),                                     \
          PERSISTS(NULL, MESSAGE(Recv_init, ONE), request))                                        \
    CARRY(Mrecv##c, TIMED(Mrecv), ON_DEVICE,                                                       \
          (void *DATA_PARAMETERS(number), MPI_Message *message, MPI_Status *status),               \
          (buf, count, type, message, status),                                                     \
          gp_engine_receive_matched(MATCHED(Mrecv), message, NULL, status),                        \
          ENDS(gp_watch_matched(MATCHED(Mrecv), message, GP_AWAITED_SURELY), status))              \
    CARRY(Imrecv##c, TIMED(Imrecv), ON_DEVICE,                                                     \
          (void *DATA_PARAMETERS(number), MPI_Message *message, MPI_Request *request),             \
          (buf, count, type, message, request),                                                    \
          gp_engine_receive_matched(MATCHED(Imrecv), message, request, MPI_STATUS_IGNORE),         \
          POSTS(gp_watch_matched(MATCHED(Imrecv), message, GP_AWAITED_NOT), request))

#define OUT(name)      MESSAGE(name, out, out_count, out_type, to, out_tag, comm)
#define REPLACED(name) MESSAGE(name, buf, count, type, to, out_tag, comm)

#define SENDRECV(name, engine_call, watches, last_type, c, number)                               \
    CARRY(name##c, TIMED(name), ON_DEVICE || DEVICE(out, out_count, out_type),                   \
          (const void *out, number out_count, MPI_Datatype out_type, int to, int out_tag,        \
           void *ONE_PARAMETERS(number), last_type last),                                        \
          (out, out_count, out_type, to, out_tag, ONE, last),                                    \
          engine_call(OUT(name), MESSAGE(name, ONE), last),                                      \
          watches(OUT(name), MESSAGE(name, ONE), last))                                          \
    CARRY(name##_replace##c, TIMED(name##_replace), ON_DEVICE,                                   \
          (void *DATA_PARAMETERS(number), int to, int out_tag, int peer, int tag, MPI_Comm comm, \
           last_type last),                                                                      \
          (buf, count, type, to, out_tag, peer, tag, comm, last),                                \
          engine_call(REPLACED(name##_replace), MESSAGE(name##_replace, ONE), last),             \
          watches(REPLACED(name##_replace), MESSAGE(name##_replace, ONE), last))

#if GP_WRAPS_MPI_4
#define ISENDRECV(c, number) SENDRECV(Isendrecv, gp_engine_post, BEGINS, MPI_Request *, c, number)
#else
#define ISENDRECV(c, number)
#endif

#define TRANSFERS(c, number, place)                                            \
    SEND_FORMS(Send, Isend, Send_init, c, number)                              \
    SEND_FORMS(Ssend, Issend, Ssend_init, c, number)                           \
    SEND_FORMS(Rsend, Irsend, Rsend_init, c, number)                           \
    SEND_FORMS(Bsend, Ibsend, Bsend_init, c, number)                           \
    RECEIVE_FORMS(c, number)                                                   \
    SENDRECV(Sendrecv, gp_engine_exchange, EXCHANGES, MPI_Status *, c, number) \
    ISENDRECV(c, number)

EACH_WIDTH(TRANSFERS)

#define PATTERN(name) MESSAGE(name, NULL, 0, MPI_BYTE, peer, tag, comm)

WATCH(Probe, (int peer, int tag, MPI_Comm comm, MPI_Status *status), (peer, tag, comm, status),
      gp_engine_probe(PATTERN(Probe), NULL, NULL, status), (gp_watch_probing(PATTERN(Probe))),
      gp_watch_probed, (), (, NULL, NULL, NULL, status))
WRAP(Iprobe, TIMED(Iprobe), (int peer, int tag, MPI_Comm comm, int *flag, MPI_Status *status),
     (peer, tag, comm, flag, status), gp_engine_probe(PATTERN(Probe), flag, NULL, status))
#define PROBES(flag, first) \
    (OWN_STATUS(status); first), gp_watch_probed, (), (, PATTERN(Mprobe), flag, message, status)

WATCH(Mprobe, (int peer, int tag, MPI_Comm comm, MPI_Message *message, MPI_Status *status),
      (peer, tag, comm, message, status), gp_engine_probe(PATTERN(Mprobe), NULL, message, status),
      PROBES(NULL, gp_watch_probing(PATTERN(Mprobe))))
WATCH(Improbe,
      (int peer, int tag, MPI_Comm comm, int *flag, MPI_Message *message, MPI_Status *status),
      (peer, tag, comm, flag, message, status),
      gp_engine_probe(PATTERN(Mprobe), flag, message, status), PROBES(flag, (void)0))

WRAP(Type_free, UNTIMED, (MPI_Datatype * type), (type), gp_engine_type_free(type))
