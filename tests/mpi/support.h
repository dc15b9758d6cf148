/* What the MPI test programs share. They are plain MPI and CUDA programs, and run unchanged on the
 * simulator and on a GPU. */
#ifndef TESTS_MPI_SUPPORT_H
#define TESTS_MPI_SUPPORT_H

#include <cuda_runtime_api.h>
#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define WORLD        MPI_COMM_WORLD

#ifdef OPEN_MPI
#define ON_OPEN_MPI true
#else
#define ON_OPEN_MPI false
#endif

/* It has faults of its own on host buffers, which the random tests must stay away from. */
#if defined MPICH_NUMVERSION && MPICH_NUMVERSION < 40100000
#define ON_MPICH_4_0 true
#else
#define ON_MPICH_4_0 false
#endif

#if defined MPICH_NUMVERSION && MPICH_NUMVERSION >= 50000000
#define ON_MPICH_5 true
#else
#define ON_MPICH_5 false
#endif

#if defined OMPI_MAJOR_VERSION && OMPI_MAJOR_VERSION == 5
#define ON_OPEN_MPI_5 true
#else
#define ON_OPEN_MPI_5 false
#endif

enum { KiB = 1 << 10, MiB = 1 << 20 };
/* Either side of the default eager limit. */
enum { SMALL = 1000, LARGE = 300 * KiB + 1 };

extern int rank, ranks;

_Noreturn void fail(const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
_Noreturn void end_job(int status);

#define CHECK(condition)        ((condition) ? (void)0 : fail(__FILE__, __LINE__, "%s", #condition))
#define EQUAL(actual, expected) check_equal(__FILE__, __LINE__, #actual, actual, expected)
#define CUDA(call)              EQUAL(call, cudaSuccess)

void check_equal(const char *file, int line, const char *what, long long actual,
                 long long expected);

/* Starts MPI, and only then picks a GPU; or first, under Open MPI with GPU_BEFORE_INIT set. */
void start(int thread_level);
void choose_gpu(void);
void pause_ms(int milliseconds);
/* Keeps later work waiting, as a long kernel would. The simulator waits at once. */
void delay_stream(cudaStream_t stream, int milliseconds);
int class_of(int error);
long long bytes_in(const MPI_Status *status);

typedef enum memory { PAGEABLE, PINNED, DEVICE, POOL, MANAGED } memory_t;
extern const char *const memory_names[];

/* `data` lies at an odd offset in its allocation, with guard bytes on both sides. */
typedef struct buffer {
    memory_t memory;
    char *allocation, *data;
    size_t bytes, before;
} buffer_t;

/* Filled with guard bytes. */
buffer_t buffer_at(memory_t memory, size_t bytes, size_t offset);
buffer_t buffer(memory_t memory, size_t bytes);
void release(buffer_t *buffer);
/* Of the allocation. */
size_t whole_size(const buffer_t *buffer);
/* In whatever way the buffer's memory needs. */
void copy_for(const buffer_t *buffer, void *to, const void *from, size_t bytes);
void wipe(const buffer_t *buffer);

/* The pattern depends on the salt and the position. */
void make_pattern(unsigned char *host, size_t bytes, unsigned salt);
void fill(const buffer_t *buffer, size_t bytes, unsigned salt);
/* Checks the pattern in the first `bytes`, and that nothing else in the allocation has changed. */
#define EXPECT(buffer, bytes, salt) expect(__FILE__, __LINE__, buffer, bytes, salt)
void expect(const char *file, int line, const buffer_t *buffer, size_t bytes, unsigned salt);

/* A new buffer that holds a pattern, and the check that frees one. */
buffer_t filled(memory_t memory, size_t bytes, unsigned salt);
#define CONSUME(buffer, bytes, salt) (EXPECT(buffer, bytes, salt), release(buffer))

/* One whole message, from a buffer of its own. The salt is the tag. */
void send_one(memory_t memory, int bytes, int to, int tag, MPI_Comm comm);
void receive_one(memory_t memory, int bytes, int from, int tag, MPI_Comm comm);
/* From `out` on rank 0, to a new buffer on rank 1. */
void move(const buffer_t *out, size_t bytes, int tag);

/* Lets gpupath's own messages go to and fro. */
void let_ranks_settle(void);
/* Two device messages from rank 0 to rank 1, after which the two are connected. */
void get_acquainted(int bytes);

/* For ranks that must agree on a moment without MPI. A sign is a file, and stays given. */
void give_sign(const char *name);
bool has_sign(const char *name);
void await_sign(const char *name);

/* Ints on the GPU, which Fortran uses too. */
void *new_counting(int count, int first);
void expect_counting(const void *data, int count, int first, int step);

/* A function of the CUDA driver that is loaded, or NULL. */
void (*driver_function(const char *name))(void);
#define DRIVER(name) ((__typeof__(name) *)driver_function(#name))
/* MPI's own function, as a tool that reads symbol tables would find it. */
void (*mpi_function(const char *name))(void);
#define BEHIND_GPUPATH(name) ((__typeof__(MPI_##name) *)mpi_function("PMPI_" #name))
/* How often this process has made a driver call; -1 on a real GPU. */
long driver_calls(const char *name);

/* A test in the table of tests/cases/main.c. */
typedef struct test_case {
    const char *name;
    void (*run)(void);
} test_case_t;

/* In a table that ends with an empty one. It must be there. */
const test_case_t *case_named(const test_case_t *table, const char *name);

extern const test_case_t semantics_cases[], request_cases[], communicator_cases[], datatype_cases[],
    memory_cases[], node_cases[], refusal_cases[], collective_cases[], file_cases[], speed_cases[],
    bounds_cases[], reach_cases[], scarcity_cases[], in_flight_cases[], overlap_cases[],
    allocator_cases[];

#endif
