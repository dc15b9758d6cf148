/* Control messages and staged chunks that travel through MPI, on the private communicator. What the
 * helper thread gives it waits until another thread comes by. Needs the lock. */
#ifndef GP_ENGINE_CONTROL_WIRE_H
#define GP_ENGINE_CONTROL_WIRE_H

#include "transport/transport.h"

typedef void gp_dispatch_t(int rank, uint32_t id, const void *message);

void gp_wire_open(void);
void gp_wire_close(void);

/* As gp_control_send. */
void gp_wire_send(int rank, uint32_t id, const void *message, size_t bytes, unsigned *unsent);
/* Returns whether anything had come. */
bool gp_wire_receive(gp_dispatch_t *dispatch);
/* Returns whether MPI has yet to take any message. */
bool gp_wire_progress(void);
/* Whole messages, since the start. They wrap. */
uint32_t gp_wire_sent_to(int rank);
uint32_t gp_wire_received_from(int rank);

/* As in gp_channel_t. */
gp_bulk_t *gp_wire_bulk_send(int rank, const void *data, size_t bytes);
gp_bulk_t *gp_wire_bulk_receive(int rank, void *data, size_t bytes);
bool gp_wire_bulk_finished(gp_bulk_t *bulk);

#endif
