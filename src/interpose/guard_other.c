/* Packing, partitioned and one-sided communication, and MPI-IO. */
#include "interpose/guard.h"

#define DECLARE   buf, int count, MPI_Datatype type
#define DATA      buf, count, type
#define ON_DEVICE DEVICE(buf, count, type)

GUARD(Pack, Comm, comm, ON_DEVICE || DEVICE(packed, room, MPI_BYTE),
      (const void *DECLARE, void *packed, int room, int *at, MPI_Comm comm),
      (DATA, packed, room, at, comm))
GUARD(Unpack, Comm, comm, ON_DEVICE || DEVICE(packed, room, MPI_BYTE),
      (const void *packed, int room, int *at, void *DECLARE, MPI_Comm comm),
      (packed, room, at, DATA, comm))
GUARD(Pack_external, Comm, MPI_COMM_WORLD, ON_DEVICE || DEVICE_AT(packed),
      (const char form[], const void *DECLARE, void *packed, MPI_Aint room, MPI_Aint *at),
      (form, DATA, packed, room, at))
GUARD(Unpack_external, Comm, MPI_COMM_WORLD, ON_DEVICE || DEVICE_AT(packed),
      (const char form[], const void *packed, MPI_Aint room, MPI_Aint *at, void *DECLARE),
      (form, packed, room, at, DATA))
GUARD(Buffer_attach, Comm, MPI_COMM_WORLD, DEVICE(buf, room, MPI_BYTE), (void *buf, int room),
      (buf, room))

#if HAVE_DECL_MPI_PSEND_INIT
#define PARTITIONED(name, pointer)                                                        \
    GUARD(name, Comm, comm, DEVICE_AT(buf),                                               \
          (pointer buf, int parts, MPI_Count count, MPI_Datatype type, int peer, int tag, \
           MPI_Comm comm, MPI_Info info, MPI_Request *request),                           \
          (buf, parts, count, type, peer, tag, comm, info, request))
PARTITIONED(Psend_init, const void *)
PARTITIONED(Precv_init, void *)
#endif

#define TARGET_DECLARE int rank, MPI_Aint at, int target_count, MPI_Datatype target_type
#define TARGET         rank, at, target_count, target_type
#define ONE_SIDED(name, twin, on_device, parameters, arguments)                 \
    GUARD_BOTH(name, twin, Win, win, on_device, (LIST parameters, MPI_Win win), \
               (LIST arguments, win))

GUARD(Win_create, Comm, comm, bytes > 0 && DEVICE_AT(base),
      (void *base, MPI_Aint bytes, int unit, MPI_Info info, MPI_Comm comm, MPI_Win *win),
      (base, bytes, unit, info, comm, win))
GUARD(Win_attach, Win, win, bytes > 0 && DEVICE_AT(base), (MPI_Win win, void *base, MPI_Aint bytes),
      (win, base, bytes))
ONE_SIDED(Put, Rput, ON_DEVICE, (const void *DECLARE, TARGET_DECLARE), (DATA, TARGET))
ONE_SIDED(Get, Rget, ON_DEVICE, (void *DECLARE, TARGET_DECLARE), (DATA, TARGET))
ONE_SIDED(Accumulate, Raccumulate, ON_DEVICE, (const void *DECLARE, TARGET_DECLARE, MPI_Op op),
          (DATA, TARGET, op))
ONE_SIDED(Get_accumulate, Rget_accumulate,
          (op != MPI_NO_OP && ON_DEVICE) || DEVICE(old, old_count, old_type),
          (const void *DECLARE, void *old, int old_count, MPI_Datatype old_type, TARGET_DECLARE,
           MPI_Op op),
          (DATA, old, old_count, old_type, TARGET, op))
GUARD(Fetch_and_op, Win, win, (op != MPI_NO_OP && DEVICE_AT(buf)) || DEVICE_AT(old),
      (const void *buf, void *old, MPI_Datatype type, int rank, MPI_Aint at, MPI_Op op,
       MPI_Win win),
      (buf, old, type, rank, at, op, win))
GUARD(Compare_and_swap, Win, win, DEVICE_AT(buf) || DEVICE_AT(expected) || DEVICE_AT(old),
      (const void *buf, const void *expected, void *old, MPI_Datatype type, int rank, MPI_Aint at,
       MPI_Win win),
      (buf, expected, old, type, rank, at, win))

#define IO(name, pointer, last_type)                                                            \
    GUARD(File_##name, File, file, ON_DEVICE, (MPI_File file, pointer DECLARE, last_type last), \
          (file, DATA, last))
#define IO_AT(name, pointer, last_type)       \
    GUARD(File_##name, File, file, ON_DEVICE, \
          (MPI_File file, MPI_Offset at, pointer DECLARE, last_type last), (file, at, DATA, last))
#define IO_BEGIN(name, pointer)                                                         \
    GUARD(File_##name##_begin, File, file, ON_DEVICE, (MPI_File file, pointer DECLARE), \
          (file, DATA))

#define IO_FORMS(verb, pointer)                              \
    IO(verb, pointer, MPI_Status *)                          \
    IO(verb##_all, pointer, MPI_Status *)                    \
    IO(verb##_shared, pointer, MPI_Status *)                 \
    IO(verb##_ordered, pointer, MPI_Status *)                \
    IO(i##verb, pointer, MPI_Request *)                      \
    IO(i##verb##_all, pointer, MPI_Request *)                \
    IO(i##verb##_shared, pointer, MPI_Request *)             \
    IO_AT(verb##_at, pointer, MPI_Status *)                  \
    IO_AT(verb##_at_all, pointer, MPI_Status *)              \
    IO_AT(i##verb##_at, pointer, MPI_Request *)              \
    IO_AT(i##verb##_at_all, pointer, MPI_Request *)          \
    IO_BEGIN(verb##_all, pointer)                            \
    IO_BEGIN(verb##_ordered, pointer)                        \
    GUARD(File_##verb##_at_all_begin, File, file, ON_DEVICE, \
          (MPI_File file, MPI_Offset at, pointer DECLARE), (file, at, DATA))

IO_FORMS(read, void *)
IO_FORMS(write, const void *)
