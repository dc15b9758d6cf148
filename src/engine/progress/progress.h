/* What keeps transfers moving while the program is elsewhere in MPI. */
#ifndef GP_ENGINE_PROGRESS_PROGRESS_H
#define GP_ENGINE_PROGRESS_PROGRESS_H

#include "engine/core/lock.h"

#include <gpupath.h>
#include <stdbool.h>

/* One pass over everything; returns whether data is still moving. Needs the lock. */
bool gp_progress(void);
/* For a loop that spins with the lock held: makes progress, and lets other threads in. */
void gp_progress_spin(void);
/* Before a copy that its caller will wait for, of which `bytes_up` go to the GPU. It lets go of the
 * lock while the GPU is stalled (cuda/stall.h). Inside a pass, which has asked that, it returns. */
void gp_progress_await_gpu(size_t bytes_up);
/* For calls in which Open MPI may not run its own progress loop. Call without the lock. */
void gp_progress_in_passing(void);

/* Whether the progress thread runs. Thread-safe. */
bool gp_progress_has_thread(void);
/* Whether nothing advances while a thread is inside a call of MPI's own. Thread-safe. */
bool gp_progress_has_stopped(void);
/* Whether a rank would be left waiting if the caller made no more progress. Needs the lock. */
bool gp_progress_is_owed(void);

/* Ask before MPI_Init: a thread needs MPI_THREAD_MULTIPLE. */
bool gp_progress_needs_thread(void);
/* Each pass calls `collectives`, which returns whether their data is moving. */
gpupath_status_t gp_progress_start(int thread_level, bool (*collectives)(void));
/* Names a function that ends the one other thread that uses the engine. Needs the lock. */
void gp_progress_before_stop(void (*stop)(void));
/* Afterwards the caller is the engine's only thread. It may be called again. */
void gp_progress_stop(void);

#endif
