/* A PMPI tool. At MPI_Finalize it prints how often it saw each call, and the sum of their counts.
 * It wraps what gpupath itself calls, too. With -DBY_DLSYM it finds the next definition instead. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

#ifdef BY_DLSYM
#define NEXT(name) (__extension__(__typeof__(MPI_##name) *) dlsym(RTLD_NEXT, "MPI_" #name))
#else
#define NEXT(name) PMPI_##name
#endif

#define MESSAGE int n, MPI_Datatype type, int peer, int tag, MPI_Comm comm
#define PASSED  data, n, type, peer, tag, comm

#define CALLS(X)                                                                                \
    X(Send, n, (const void *data, MESSAGE), (PASSED))                                           \
    X(Recv, n, (void *data, MESSAGE, MPI_Status *status), (PASSED, status))                     \
    X(Isend, n, (const void *data, MESSAGE, MPI_Request *request), (PASSED, request))           \
    X(Irecv, n, (void *data, MESSAGE, MPI_Request *request), (PASSED, request))                 \
    X(Wait, 0, (MPI_Request * request, MPI_Status * status), (request, status))                 \
    X(Test, 0, (MPI_Request * request, int *done, MPI_Status *status), (request, done, status)) \
    X(Allreduce, n,                                                                             \
      (const void *out, void *in, int n, MPI_Datatype type, MPI_Op op, MPI_Comm comm),          \
      (out, in, n, type, op, comm))                                                             \
    X(Bcast, n, (void *data, int n, MPI_Datatype type, int root, MPI_Comm comm),                \
      (data, n, type, root, comm))                                                              \
    X(Barrier, 0, (MPI_Comm comm), (comm))                                                      \
    X(Comm_dup, 0, (MPI_Comm comm, MPI_Comm * made), (comm, made))                              \
    X(Comm_free, 0, (MPI_Comm * comm), (comm))                                                  \
    X(Comm_size, 0, (MPI_Comm comm, int *size), (comm, size))                                   \
    X(Type_commit, 0, (MPI_Datatype * type), (type))

/* NOLINTBEGIN(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name) */
#define WRAP(name, amount, parameters, arguments)                    \
    static long calls_of_##name, sum_of_##name;                      \
    __attribute__((visibility("default"))) int MPI_##name parameters \
    {                                                                \
        calls_of_##name++;                                           \
        sum_of_##name += amount;                                     \
        return NEXT(name) arguments;                                 \
    }
CALLS(WRAP)
/* NOLINTEND(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name) */

__attribute__((visibility("default"))) int MPI_Finalize(void)
{
    int rank;
    char name[32];
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int code = NEXT(Finalize)();
    snprintf(name, sizeof name, "counts.%d", rank);
    FILE *file = fopen(name, "w");
#define PRINT(name, ...) fprintf(file, #name " %ld %ld\n", calls_of_##name, sum_of_##name);
    CALLS(PRINT)
    fclose(file);
    return code;
}
