/* How each kind of memory is shared between processes: plain device memory by a CUDA IPC handle,
 * and VMM and pool memory by a descriptor, if the program made it so that it can be. All of these
 * need the memory's context current, and are thread-safe. */
#ifndef GP_TRANSPORT_MEMORY_HANDLES_H
#define GP_TRANSPORT_MEMORY_HANDLES_H

#include "transport/transport.h"

/* Another process's allocation, as this one has it. */
typedef struct gp_import {
    CUdeviceptr address;
    CUmemoryPool pool;
} gp_import_t;

/* This alone needs no context. */
bool gp_handle_is_possible(const gp_buffer_t *buffer);
/* Of the whole allocation that holds the buffer's first byte; for VMM memory, of that mapping. */
gp_export_t gp_handle_make(const gp_buffer_t *buffer);
/* A new descriptor for the VMM or pool memory at that address; or -1. */
int gp_handle_descriptor(const void *address, gp_memory_t memory);

CUresult gp_handle_open(int rank, const gp_export_t *allocation, const gp_context_t *context,
                        gp_import_t *import);
/* For plain device memory, this waits for every kernel. */
void gp_handle_close(const gp_export_t *allocation, const gp_context_t *context,
                     const gp_import_t *import);

/* Whether another rank can find those bytes by this export. */
bool gp_handle_covers(const gp_export_t *allocation, const void *address, size_t bytes);

#endif
