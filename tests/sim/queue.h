/* The work that a stream has queued, for the calls on streams, events and copies. */
#ifndef GPUSIM_QUEUE_H
#define GPUSIM_QUEUE_H

#include "driver.h"

typedef struct sim_work {
    struct sim_work *next;
    unsigned long long number;
    unsigned patience; /* queries that it will yet refuse */
    double not_before; /* in milliseconds: it is queued behind the program's kernels */
    CUdeviceptr to, from;
    size_t bytes;
    void (*kernel)(const void *parameter);
    void *snapshot; /* of a pageable source, or a kernel's parameter */
    int fill;       /* the byte, if there is no source */
    CUevent event;
    uint32_t *word, value; /* to write, or to wait for */
    bool waits, needs_cores;
} sim_work_t;

/* Handles are never freed, so that using a dead one is caught. */
struct CUstream_st {
    struct CUstream_st *next;
    CUcontext context;
    bool alive, blocking, urgent;
    const char *slowness; /* the fault that holds up each of its copies and kernels, if any */
    sim_work_t *first, *last;
    unsigned words; /* queued. Whoever watches one makes no call, so such a stream runs by itself */
};

struct CUevent_st {
    CUcontext context;
    unsigned long long context_id;
    bool alive, timed, recorded;
    CUstream stream; /* NULL if it was recorded for the whole context */
    unsigned pending;
    double milliseconds;
};

#define STREAM_CALL(need, handle)               \
    SIM_CALL(need);                             \
    CUstream stream = sim_stream_named(handle); \
    if (!stream)                                \
    return CUDA_ERROR_INVALID_CONTEXT

CUstream sim_create_stream(bool blocking);
/* NULL if the default stream is meant and there is no context. */
CUstream sim_stream_named(CUstream handle);
void sim_enqueue(CUstream stream, sim_work_t work);
CUresult sim_queue_word(CUstream stream, CUdeviceptr address, uint32_t value, bool waits);
void sim_run_first(CUstream stream);
void sim_nudge(CUstream stream);
void sim_drain_streams(CUcontext context, bool blocking_only);
bool sim_is_idle(CUcontext context);
bool sim_is_within_gpu(CUdeviceptr to, CUdeviceptr from);

#endif
