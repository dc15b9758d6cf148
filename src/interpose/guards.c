/* Calls that gpupath does not carry. Device memory passes to the MPI below if that can take it, and
 * is otherwise refused by name. */
#include "engine/core/error.h"
#include "engine/progress/progress.h"
#include "interpose/wrap.h"

#define RAISE_Comm(object, error)    gp_error_raise((gp_error_t){.code = error, .comm = object})
#define RAISE_Win(object, error)     gp_error_raise_on_window(object, error)
#define RAISE_Session(object, error) (PMPI_Session_call_errhandler(object, error), error)

/* `kind` and `object` say whose error handler to call. */
#define CHECKED(name, timing, kind, object, verdict, parameters, arguments)          \
    DEFINE(name, parameters)                                                         \
    {                                                                                \
        timing;                                                                      \
        gp_progress_in_passing();                                                    \
        int code = verdict;                                                          \
        return code == MPI_SUCCESS ? P##name arguments : RAISE_##kind(object, code); \
    }

#define GUARD_AS(name, kind, object, on_device, parameters, arguments) \
    CHECKED(name, UNTIMED, kind, object,                               \
            (on_device) ? gp_engine_check_support(#name) : MPI_SUCCESS, parameters, arguments)
#define GUARD(name, ...) GUARD_AS(MPI_##name, __VA_ARGS__)

#define ON_WINDOW(name, on_device, parameters, arguments)                                       \
    GUARD(name, Win, win, rank != MPI_PROC_NULL && (on_device), (LIST parameters, MPI_Win win), \
          (LIST arguments, win))
#define WITH_TWIN(name, twin, on_device, parameters, arguments) \
    ON_WINDOW(name, on_device, parameters, arguments)           \
    GUARD(twin, Win, win, rank != MPI_PROC_NULL && (on_device), \
          (LIST parameters, MPI_Win win, MPI_Request * request), (LIST arguments, win, request))

#define CREATE_WINDOW(c, place)                                                                   \
    CHECKED(                                                                                      \
        MPI_Win_create##c, TIMED(Win_create), Comm, comm,                                         \
        gp_engine_check_support_window("MPI_Win_create" #c, DEVICE(base, bytes, MPI_BYTE), comm), \
        (void *base, MPI_Aint bytes, place unit, MPI_Info info, MPI_Comm comm, MPI_Win *win),     \
        (base, bytes, unit, info, comm, win))

#define DECLARE(buffer, number) *buffer, number buffer##_count, MPI_Datatype buffer##_type
#define DATA(buffer)            buffer, buffer##_count, buffer##_type
#define ON_DEVICE(buffer)       DEVICE(buffer, buffer##_count, buffer##_type)
#define DECLARE_TARGET(number)  int rank, MPI_Aint at, number target_count, MPI_Datatype target_type
#define TARGET                  rank, at, target_count, target_type

#define GUARDS(c, number, place)                                                                   \
    GUARD(Buffer_attach##c, Comm, MPI_COMM_WORLD, DEVICE(buf, room, MPI_BYTE),                     \
          (void *buf, number room), (buf, room))                                                   \
    CREATE_WINDOW(c, place)                                                                        \
    WITH_TWIN(Put##c, Rput##c, ON_DEVICE(buf),                                                     \
              (const void DECLARE(buf, number), DECLARE_TARGET(number)), (DATA(buf), TARGET))      \
    WITH_TWIN(Get##c, Rget##c, ON_DEVICE(buf),                                                     \
              (void DECLARE(buf, number), DECLARE_TARGET(number)), (DATA(buf), TARGET))            \
    WITH_TWIN(Accumulate##c, Raccumulate##c, ON_DEVICE(buf),                                       \
              (const void DECLARE(buf, number), DECLARE_TARGET(number), MPI_Op op),                \
              (DATA(buf), TARGET, op))                                                             \
    WITH_TWIN(Get_accumulate##c, Rget_accumulate##c,                                               \
              (op != MPI_NO_OP && ON_DEVICE(buf)) || ON_DEVICE(old),                               \
              (const void DECLARE(buf, number), void DECLARE(old, number), DECLARE_TARGET(number), \
               MPI_Op op),                                                                         \
              (DATA(buf), DATA(old), TARGET, op))

EACH_WIDTH(GUARDS)

ON_WINDOW(Fetch_and_op, (op != MPI_NO_OP && DEVICE_AT(buf)) || DEVICE_AT(old),
          (const void *buf, void *old, MPI_Datatype type, int rank, MPI_Aint at, MPI_Op op),
          (buf, old, type, rank, at, op))
ON_WINDOW(Compare_and_swap, DEVICE_AT(buf) || DEVICE_AT(expected) || DEVICE_AT(old),
          (const void *buf, const void *expected, void *old, MPI_Datatype type, int rank,
           MPI_Aint at),
          (buf, expected, old, type, rank, at))
GUARD(Win_attach, Win, win, DEVICE(base, bytes, MPI_BYTE),
      (MPI_Win win, void *base, MPI_Aint bytes), (win, base, bytes))
GUARD(Free_mem, Comm, MPI_COMM_WORLD, DEVICE_AT(base), (void *base), (base))

#if GP_WRAPS_MPI_4
#define PARTITIONED(name, pointer)                                                        \
    GUARD(name, Comm, comm, DEVICE(buf, (parts * count), type),                           \
          (pointer buf, int parts, MPI_Count count, MPI_Datatype type, int peer, int tag, \
           MPI_Comm comm, MPI_Info info, MPI_Request *request),                           \
          (buf, parts, count, type, peer, tag, comm, info, request))
PARTITIONED(Psend_init, const void *)
PARTITIONED(Precv_init, void *)
#endif

#if GP_WRAPS_MPI_4_1
#define ATTACH(kind, c, number)                                              \
    GUARD(kind##_attach_buffer##c, kind, owner, DEVICE(buf, room, MPI_BYTE), \
          (MPI_##kind owner, void *buf, number room), (owner, buf, room))
#define ATTACHMENTS(c, number, place) ATTACH(Comm, c, number) ATTACH(Session, c, number)
EACH_WIDTH(ATTACHMENTS)
#endif

/* MPICH's calls on its own kinds of communicator, whose messages gpupath never replaces. */
#if GP_WRAPS_MPICH_EXTENSIONS
#define STREAMED(name, pointer, number, parameters, arguments)                                 \
    GUARD_AS(MPIX_##name, Comm, comm, ON_DEVICE(buf),                                          \
             (pointer DECLARE(buf, number), int peer, int tag, MPI_Comm comm LIST parameters), \
             (DATA(buf), peer, tag, comm LIST arguments))
#define STREAMS(c, number, place)                                                                \
    STREAMED(Send_enqueue##c, const void, number, (), ())                                        \
    STREAMED(Recv_enqueue##c, void, number, (, MPI_Status * s), (, s))                           \
    STREAMED(Isend_enqueue##c, const void, number, (, MPI_Request * r), (, r))                   \
    STREAMED(Irecv_enqueue##c, void, number, (, MPI_Request * r), (, r))                         \
    STREAMED(Stream_send##c, const void, number, (, int a, int b), (, a, b))                     \
    STREAMED(Stream_recv##c, void, number, (, int a, int b, MPI_Status *s), (, a, b, s))         \
    STREAMED(Stream_isend##c, const void, number, (, int a, int b, MPI_Request *r), (, a, b, r)) \
    STREAMED(Stream_irecv##c, void, number, (, int a, int b, MPI_Request *r), (, a, b, r))       \
    GUARD_AS(MPIX_Allreduce_enqueue##c, Comm, comm,                                              \
             ON_DEVICE(buf) || DEVICE(out, buf_count, buf_type),                                 \
             (const void *out, void DECLARE(buf, number), MPI_Op op, MPI_Comm comm),             \
             (out, DATA(buf), op, comm))
EACH_WIDTH(STREAMS)
#endif
