/* An endpoint for each rank of this node with which device messages pass. Control messages to them
 * go by a shared-memory queue once there is one, which costs a tenth of what MPI does. Needs the
 * lock. */
#ifndef GP_ENGINE_CONTROL_ENDPOINT_H
#define GP_ENGINE_CONTROL_ENDPOINT_H

#include "base/list.h"
#include "engine/control/shm_queue.h"

typedef struct gp_endpoint {
    gp_list_t reading; /* in the list of endpoints that have an inbound queue */
    gp_list_t behind;  /* in the list of those that have a backlog */
    gp_list_t backlog;
    int rank;
    gp_shm_queue_t in, out;
    uint64_t last_taken;    /* when that rank was last known to have claimed a small message */
    bool wants_host_offers; /* its receives of large host messages are on a GPU */
    /* Whether it can fetch small messages by itself, and what it has been told of this rank. "No"
     * is final. */
    gp_answer_t takes_small_offers, told;
    struct gp_unexpected **revocable; /* that rank's RTSs which it may yet revoke, by claim word */
} gp_endpoint_t;

/* Sends a message to gp_endpoints_on_message on another rank. */
typedef void gp_greeter_t(int rank, const void *message, size_t bytes);
void gp_endpoints_open(gp_greeter_t *greeter);

/* Both are NULL until there is a queue to that rank. gp_endpoint_connect asks for one, once. */
gp_endpoint_t *gp_endpoint_find(int rank);
gp_endpoint_t *gp_endpoint_connect(int rank);
bool gp_endpoint_wants_host_offers(int rank);
/* Of a rank whose shared-memory queue a message has come by. */
gp_endpoint_t *gp_endpoint_sending(int rank);

/* As gp_control_send. */
void gp_endpoint_send(gp_endpoint_t *endpoint, uint32_t id, const void *message, size_t bytes,
                      unsigned *unsent);
void gp_endpoints_on_message(int rank, const void *message);
void gp_endpoint_on_host_offers(int rank, const void *message);
void gp_endpoint_on_small_offers(int rank, const void *message);
/* Whether any shared-memory queue leads here. */
bool gp_endpoints_any(void);
void gp_endpoints_receive(void (*dispatch)(int rank, uint32_t id, const void *message));
/* Returns whether any message still waits for room. */
bool gp_endpoints_progress(void);
void gp_endpoints_close(void);

#endif
