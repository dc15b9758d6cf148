/* Copying a request's data to and from packed form. Needs the lock. */
#ifndef GP_ENGINE_PT2PT_PAYLOAD_H
#define GP_ENGINE_PT2PT_PAYLOAD_H

#include "engine/pt2pt/request.h"

/* Finds room for `bytes` of the message: scratch if it is `on_gpu` and there is any, or else host
 * memory. False, with the error set, if there is neither. */
bool gp_request_make_temporary(gp_request_t *request, size_t bytes, bool on_gpu, gp_buffer_t *room);
/* Packs its buffer or unpacks into it, adding to its receipt. False with the error set. */
bool gp_request_move(gp_request_t *request, gp_direction_t direction, const gp_buffer_t *packed,
                     size_t bytes);
/* For a host buffer that gpupath must copy itself. False with the error set. */
bool gp_request_read_host_type(gp_request_t *request);

#endif
