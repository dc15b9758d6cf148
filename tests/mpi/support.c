#include "support.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { GUARD = 0xA5, GUARD_BYTES = 256 };

int rank, ranks;
const char *const memory_names[] = {"pageable", "pinned", "device", "pool", "managed"};

void fail(const char *file, int line, const char *format, ...)
{
    char what[512];
    va_list args;
    va_start(args, format);
    vsnprintf(what, sizeof what, format, args);
    va_end(args);
    fprintf(stderr, "%s:%d: rank %d: check failed: %s\n", file, line, rank, what);
    end_job(3);
}

void end_job(int status)
{
    int running, over;
    MPI_Initialized(&running);
    MPI_Finalized(&over);
    pause_ms(100); /* or MPICH's launcher may drop the last words */
    if (running && !over)
        MPI_Abort(WORLD, status);
    _exit(status);
}

void check_equal(const char *file, int line, const char *what, long long actual, long long expected)
{
    if (actual != expected)
        fail(file, line, "%s is %lld, not %lld", what, actual, expected);
}

void start(int thread_level)
{
    int provided = MPI_THREAD_SINGLE, gpus = 1;
    const char *early = getenv("GPU_BEFORE_INIT") ? getenv("OMPI_COMM_WORLD_LOCAL_RANK") : NULL;
    if (early) {
        CUDA(cudaGetDeviceCount(&gpus));
        CUDA(cudaSetDevice((int)strtol(early, NULL, 10) % gpus));
        CUDA(cudaFree(NULL));
    }
    if (thread_level == MPI_THREAD_SINGLE)
        MPI_Init(NULL, NULL);
    else
        MPI_Init_thread(NULL, NULL, thread_level, &provided);
    CHECK(provided >= thread_level);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
}

void choose_gpu(void)
{
    int gpus = 1;
    CUDA(cudaGetDeviceCount(&gpus));
    CUDA(cudaSetDevice(rank % gpus));
}

void pause_ms(int milliseconds)
{
    nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000L}, NULL);
}

static void pause_for(void *milliseconds)
{
    pause_ms(*(int *)milliseconds);
    free(milliseconds);
}

void delay_stream(cudaStream_t stream, int milliseconds)
{
    int *kept = malloc(sizeof *kept);
    CHECK(kept);
    *kept = milliseconds;
    CUDA(cudaLaunchHostFunc(stream, pause_for, kept));
}

const test_case_t *case_named(const test_case_t *table, const char *name)
{
    for (; table->name; table++)
        if (strcmp(table->name, name) == 0)
            return table;
    fail(__FILE__, __LINE__, "there is no case called %s", name);
}

int class_of(int error)
{
    int error_class;
    MPI_Error_class(error, &error_class);
    return error_class;
}

long long bytes_in(const MPI_Status *status)
{
    MPI_Count bytes;
    MPI_Get_elements_x(status, MPI_BYTE, &bytes);
    return bytes;
}

size_t whole_size(const buffer_t *b)
{
    return b->before + b->bytes + GUARD_BYTES;
}

static bool on_host(const buffer_t *b)
{
    return b->memory == PAGEABLE || b->memory == PINNED;
}

void copy_for(const buffer_t *b, void *to, const void *from, size_t bytes)
{
    if (on_host(b)) {
        memcpy(to, from, bytes);
        return;
    }
    CUDA(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
    CUDA(cudaStreamSynchronize(NULL));
}

static void *allocate_host(size_t bytes)
{
    void *memory = malloc(bytes + 1);
    CHECK(memory);
    return memory;
}

void wipe(const buffer_t *b)
{
    if (on_host(b)) {
        memset(b->allocation, GUARD, whole_size(b));
        return;
    }
    CUDA(cudaMemset(b->allocation, GUARD, whole_size(b)));
    CUDA(cudaStreamSynchronize(NULL));
}

buffer_t buffer_at(memory_t memory, size_t bytes, size_t offset)
{
    buffer_t b = {.memory = memory, .bytes = bytes, .before = GUARD_BYTES + offset};
    void *allocation = NULL;
    if (memory == PAGEABLE)
        allocation = allocate_host(whole_size(&b));
    else if (memory == PINNED)
        CUDA(cudaMallocHost(&allocation, whole_size(&b)));
    else if (memory == DEVICE)
        CUDA(cudaMalloc(&allocation, whole_size(&b)));
    else if (memory == POOL)
        CUDA(cudaMallocAsync(&allocation, whole_size(&b), NULL));
    else
        CUDA(cudaMallocManaged(&allocation, whole_size(&b), cudaMemAttachGlobal));
    CHECK(allocation);
    b.allocation = allocation;
    b.data = b.allocation + b.before;
    wipe(&b);
    return b;
}

buffer_t buffer(memory_t memory, size_t bytes)
{
    return buffer_at(memory, bytes, 3);
}

void release(buffer_t *b)
{
    if (b->memory == PAGEABLE)
        free(b->allocation);
    else if (b->memory == PINNED)
        CUDA(cudaFreeHost(b->allocation));
    else
        CUDA(cudaFree(b->allocation));
}

void make_pattern(unsigned char *host, size_t bytes, unsigned salt)
{
    for (size_t at = 0; at < bytes; at += sizeof(uint64_t)) {
        uint64_t word =
            (at + 1) * UINT64_C(0x9e3779b97f4a7c15) + salt * UINT64_C(0xd1b54a32d192ed03);
        word ^= word >> 31;
        if (bytes - at >= sizeof word)
            memcpy(host + at, &word, sizeof word);
        else
            memcpy(host + at, &word, bytes - at);
    }
}

void fill(const buffer_t *b, size_t bytes, unsigned salt)
{
    unsigned char *host = allocate_host(bytes);
    make_pattern(host, bytes, salt);
    copy_for(b, b->data, host, bytes);
    free(host);
}

void expect(const char *file, int line, const buffer_t *b, size_t bytes, unsigned salt)
{
    size_t whole = whole_size(b);
    unsigned char *actual = allocate_host(whole);
    unsigned char *wanted = allocate_host(whole);
    copy_for(b, actual, b->allocation, whole);
    memset(wanted, GUARD, whole);
    make_pattern(wanted + b->before, bytes, salt);
    if (memcmp(actual, wanted, whole) != 0) {
        size_t at = 0, wrong = 0, untouched = 0;
        while (actual[at] == wanted[at])
            at++;
        for (size_t i = at; i < whole; i++) {
            wrong += actual[i] != wanted[i];
            untouched += actual[i] != wanted[i] && actual[i] == GUARD;
        }
        fail(file, line,
             "wrong data at byte %td of %zu in %s memory, salt %u: %zu are wrong, and %zu of those "
             "unwritten",
             (ptrdiff_t)(at - b->before), bytes, memory_names[b->memory], salt, wrong, untouched);
    }
    free(wanted);
    free(actual);
}

buffer_t filled(memory_t memory, size_t bytes, unsigned salt)
{
    buffer_t b = buffer_at(memory, bytes, 1);
    fill(&b, bytes, salt);
    return b;
}

void send_one(memory_t memory, int bytes, int to, int tag, MPI_Comm comm)
{
    buffer_t out = filled(memory, (size_t)bytes, (unsigned)tag);
    EQUAL(MPI_Send(out.data, bytes, MPI_BYTE, to, tag, comm), MPI_SUCCESS);
    wipe(&out); /* a send that returned too early would deliver this */
    release(&out);
}

void receive_one(memory_t memory, int bytes, int from, int tag, MPI_Comm comm)
{
    MPI_Status status;
    buffer_t in = buffer(memory, (size_t)bytes + 5);
    EQUAL(MPI_Recv(in.data, bytes + 5, MPI_BYTE, from, tag, comm, &status), MPI_SUCCESS);
    EQUAL(bytes_in(&status), bytes);
    EQUAL(status.MPI_SOURCE, from);
    EQUAL(status.MPI_TAG, tag);
    CONSUME(&in, (size_t)bytes, (unsigned)tag);
}

void (*driver_function(const char *name))(void)
{
    void (*function)(void) = NULL;
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    void *symbol = driver ? dlsym(driver, name) : NULL;
    memcpy(&function, &symbol, sizeof function);
    return function;
}

long driver_calls(const char *name)
{
    long (*calls)(const char *) = (long (*)(const char *))driver_function("gpusim_calls");
    return calls ? calls(name) : -1;
}

void move(const buffer_t *out, size_t bytes, int tag)
{
    if (rank == 0) {
        fill(out, bytes, (unsigned)tag);
        MPI_Ssend(out->data, (int)bytes, MPI_BYTE, 1, tag, WORLD);
    } else {
        receive_one(DEVICE, (int)bytes, 0, tag, WORLD);
    }
}

void let_ranks_settle(void)
{
    for (int i = 0, found; i < 8; i++) {
        MPI_Barrier(WORLD);
        MPI_Iprobe(MPI_ANY_SOURCE, 999, WORLD, &found, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(WORLD);
}

void get_acquainted(int bytes)
{
    for (int i = 0; i < 2; i++) {
        if (rank < 2)
            (rank == 0 ? send_one : receive_one)(DEVICE, bytes, 1 - rank, 0, WORLD);
        let_ranks_settle();
    }
}

void give_sign(const char *name)
{
    FILE *file = fopen(name, "w");
    CHECK(file);
    fclose(file);
}

bool has_sign(const char *name)
{
    return access(name, F_OK) == 0;
}

void await_sign(const char *name)
{
    for (int tries = 0; !has_sign(name); tries++, pause_ms(1))
        if (tries == 20000)
            fail(__FILE__, __LINE__, "the sign \"%s\" was never given", name);
}

void (*mpi_function(const char *name))(void)
{
    void *(*plain_dlsym)(void *, const char *);
    void (*function)(void);
    Dl_info mpi;
    void *symbol = dlsym(dlopen("libc.so.6", RTLD_NOW), "dlsym");
    CHECK(symbol && dladdr(dlsym(RTLD_DEFAULT, "PMPI_Get_version"), &mpi));
    memcpy(&plain_dlsym, &symbol, sizeof symbol);
    symbol = plain_dlsym(dlopen(mpi.dli_fname, RTLD_NOW), name);
    CHECK(symbol);
    memcpy(&function, &symbol, sizeof symbol);
    return function;
}
