/* What differs between MPIs, and between releases of one ABI.
 *
 * An engine serves every release of its ABI, whichever one's header built it. So it wraps the
 * newest release's calls, refers to them weakly, and asks for versions at run time. */
#ifndef GP_ENGINE_CORE_MPI_COMPAT_H
#define GP_ENGINE_CORE_MPI_COMPAT_H

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

/* Open MPI 5 has most of MPI 4, though not its large counts. MPICH 4 and 5 go on to MPI 4.1. */
#if MPI_VERSION >= 4 || defined OPEN_MPI
#define GP_WRAPS_MPI_4 1
#endif
#if MPI_VERSION >= 4
#define GP_WRAPS_LARGE_COUNTS 1
#define GP_WRAPS_MPI_4_1      1
#endif
#if MPI_VERSION >= 4 && defined MPICH_NUMVERSION
#define GP_WRAPS_MPICH_EXTENSIONS 1
#endif

#ifdef OPEN_MPI
/* Open MPI 4 has the persistent collectives under these names. */
#define GP_WRAPS_MPIX_COLLECTIVES 1
/* MPI_Request_get_status gives a truncated receive the sender's size. MPICH raises the error there,
 * and on the wrong communicator. */
#define GP_MPI_PEEKS_QUIETLY 1
/* It is still thread-safe while MPI_Finalize runs callbacks. MPICH has stopped locking by then. */
#define GP_MPI_LOCKS_IN_FINALIZE 1
/* Whether MPI_Waitall and MPI_Testall report a persistent request's error depends on whether they
 * are given statuses, and differently in each release. */
#define GP_MPI_MINDS_STATUSES 1
/* How many communicators a rank may take for itself. MPICH has only about 2,000 to give. */
#define GP_MOST_DUPLICATES 256
#else
#define GP_MOST_DUPLICATES       32
#define GP_MPI_MINDS_STATUSES    0
#define GP_MPI_PEEKS_QUIETLY     0
#define GP_MPI_LOCKS_IN_FINALIZE 0
#endif

#if defined OPEN_MPI && OMPI_MAJOR_VERSION < 5
typedef struct ompi_instance_t *MPI_Session;
#endif

/* Declares a call that the header, or the library at run time, may lack. */
#define GP_DECLARE_MPI(name, parameters) \
    int name parameters;                 \
    int P##name parameters __attribute__((weak));

/* As wide as this MPI's widest calls take. */
#if GP_WRAPS_LARGE_COUNTS
typedef MPI_Count gp_count_t;
#define GP_WIDEST(call) call##_c
#else
typedef int gp_count_t;
#define GP_WIDEST(call) call
#endif

#if GP_WRAPS_MPICH_EXTENSIONS
/* Set by interpose/handlers.c. */
extern _Thread_local int gp_handled_error;

static inline int gp_code_or_handled_error(int code)
{
    return code == MPI_SUCCESS ? gp_handled_error : code;
}

/* The error of one of MPI's calls, even if it returns success after the program's own handler. */
#define GP_ERROR_OF(call) (gp_handled_error = MPI_SUCCESS, gp_code_or_handled_error(call))
#else
#define GP_ERROR_OF(call) (call)
#endif

/* Open MPI's ob1 writes a large message past the end of a receive that truncates it, unless the
 * receive's datatype has a gap. Ask after MPI_Init. */
bool gp_mpi_overruns_plain_receives(void);
bool gp_mpi_may_be_ob1(void);
/* An MCA parameter that is an int, or 0 if there is none. MPI_T would open every component again,
 * and can change the thread level. */
int gp_open_mpi_setting(const char *name);

/* Bytes in a status, whatever the datatype. */
static inline size_t gp_status_bytes(const MPI_Status *status)
{
#ifdef OPEN_MPI /* part of its ABI, and much quicker than asking */
    return status->_ucount;
#else
    MPI_Count bytes = 0;
    PMPI_Get_elements_x(status, MPI_BYTE, &bytes);
    return bytes > 0 ? (size_t)bytes : 0;
#endif
}

/* For a status that was peeked at, where that has the sender's size and no error. */
static inline bool gp_status_is_truncated(const MPI_Status *status, size_t room)
{
    int cancelled = 1;
    if (gp_status_bytes(status) > room)
        PMPI_Test_cancelled(status, &cancelled);
    return !cancelled;
}

/* A symbol of MPI's own library or of one that it depends on, past every tool; or NULL. */
void *gp_mpi_symbol(const char *name);
/* 401 for Open MPI 4.1; 0 for any other MPI. It needs no MPI_Init. */
int gp_open_mpi_release(void);

#endif
