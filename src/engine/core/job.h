/* This rank's place in the job, its settings, and the few flags that the whole engine shares. The
 * lock guards those that change after MPI_Init. */
#ifndef GP_ENGINE_CORE_JOB_H
#define GP_ENGINE_CORE_JOB_H

#include "base/map.h"
#include "base/node.h"
#include "base/settings.h"
#include "cuda/driver.h"
#include "engine/core/counters.h"
#include "engine/core/message.h"
#include "record/writer.h"

#include <string.h>

typedef struct gp_engine {
    gp_settings_t settings;
    gp_node_t node;
    int rank, ranks, largest_tag;
    uint64_t *nodes; /* each rank's, while it is running */
    bool spans_nodes;
    bool any_driver;  /* on any rank; without one, collectives are left alone */
    MPI_Comm comm;    /* private; ranks as in MPI_COMM_WORLD */
    MPI_Comm lenient; /* of this rank alone; its errors return */
    bool interposed;  /* else only the calls of <gpupath.h> come here */
    bool running;     /* from MPI_Init until MPI_Finalize has run the program's own callbacks */
    bool watching;    /* likewise, and instead: MPI moves every message */
    bool hands_over;  /* it is running, and every rank trusts its MPI with device messages */
    bool hands_over_collectives; /* that, and every rank's MPI has its own for GPUs */
    _Atomic bool has_cancelled;  /* the watched program has called MPI_Cancel */
    MPI_Status empty_status;
    gp_writer_t *writer;
    uint64_t started_ns;
    uint64_t waited_until; /* so that no wait counts for two messages */
    bool traced;           /* a tool is taking NVTX ranges */
    bool has_received;
    bool threaded;  /* several threads may be in MPI */
    bool lent;      /* the helper thread may take the lock; only the program's thread reads this */
    bool helping;   /* it has, so MPI may not be called */
    bool unflushed; /* a transport may be holding something back */
    unsigned owed;  /* FINs that have not left yet, and whose senders are waiting */
} gp_engine_t;

extern gp_engine_t gp_engine;

static inline bool gp_engine_running(void)
{
    return gp_engine.running;
}

/* Whether it keeps receipts, and knows the communicators. */
static inline bool gp_engine_recording(void)
{
    return gp_engine.running || gp_engine.watching;
}

/* Whether the settings ask for watching. This may be asked before MPI_Init, and after MPI_Finalize.
 */
bool gp_engine_only_watches(void);

/* Tags on the private communicator. Collectives have the last, and all above it. */
enum { GP_TAG_CONTROL, GP_TAG_BULK, GP_TAG_SELF, GP_TAG_COLLECTIVES };

/* MPI's handles are pointers or integers, depending on the MPI. */
#define GP_HANDLE_KEY(handle) gp_key((uint64_t)(uintptr_t)(handle), 0)

/* GPUPATH_SYNC, at the start of a call that is given a buffer. Call without the lock. */
static inline void gp_synchronise_if_asked(void)
{
    if (gp_engine.settings.sync)
        gp_driver_synchronise();
}

#endif
