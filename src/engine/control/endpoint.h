/* An endpoint for each rank of this node with which device messages pass. Control messages to them
 * go by a shared-memory queue once there is one, which costs a tenth of what MPI does. Needs the
 * lock. */
#ifndef GP_ENGINE_CONTROL_ENDPOINT_H
#define GP_ENGINE_CONTROL_ENDPOINT_H

#include "base/list.h"
#include "engine/control/shm_queue.h"
#include "engine/control/wire.h"

/* This rank's part in a rendezvous. */
typedef enum gp_errand_kind {
    GP_ERRAND_SEND,
    GP_ERRAND_FETCH, /* a receive that it moves by itself */
    GP_ERRAND_ASK,   /* a receive for which the sender must act */
    GP_ERRAND_KINDS
} gp_errand_kind_t;

typedef struct gp_endpoint {
    gp_list_t reading; /* in the list of endpoints that have an inbound queue */
    gp_list_t behind;  /* in the list of those that have a backlog */
    gp_list_t backlog;
    /* What has been read from its queue, and must wait: for a thread that may call MPI, or for the
     * messages that it sent through MPI before it had the queue. */
    gp_list_t unhandled;
    uint32_t sent_by_wire;
    bool awaits_wire, tried_to_attach;
    int rank;
    unsigned errands[GP_ERRAND_KINDS];
    struct gp_doorbell {
        bool works;
        uint64_t life, since, pause;
    } doorbell;
    gp_shm_queue_t in, out;
    uint64_t last_taken;    /* when that rank was last known to have claimed a small message */
    bool wants_host_offers; /* its receives of large host messages are on a GPU */
    /* Whether it can fetch small messages by itself, and what it has been told of this rank. "No"
     * is final. */
    gp_answer_t takes_small_offers, told;
    struct gp_unexpected **revocable; /* that rank's RTSs which it may yet revoke, by claim word */
} gp_endpoint_t;

/* Linked by `reading`. */
extern gp_list_t gp_readable_endpoints;

typedef struct gp_endpoint_hooks {
    /* Sends a message to gp_endpoints_on_message on another rank. */
    void (*greet)(int rank, const void *message, size_t bytes);
    void (*start_helper)(void);
    uint32_t may_overtake; /* a bit for each id that is handled at once, by any thread */
} gp_endpoint_hooks_t;

void gp_endpoints_open(gp_endpoint_hooks_t hooks);

/* Both are NULL until there is a queue to that rank. gp_endpoint_connect asks for one, once. */
gp_endpoint_t *gp_endpoint_find(int rank);
gp_endpoint_t *gp_endpoint_connect(int rank);
bool gp_endpoint_wants_host_offers(int rank);
/* With or without a queue. NULL unless one of the two ranks has asked to connect. */
gp_endpoint_t *gp_endpoint_sending(int rank);

/* As gp_control_send. */
void gp_endpoint_send(gp_endpoint_t *endpoint, uint32_t id, const void *message, size_t bytes,
                      unsigned *unsent);
void gp_endpoints_on_message(int rank, const void *message);
void gp_endpoint_on_host_offers(int rank, const void *message);
void gp_endpoint_on_small_offers(int rank, const void *message);
/* Whether any shared-memory queue leads here. */
bool gp_endpoints_any(void);
/* Around each pass of progress, so that the other ranks do not wake this one's helper thread. */
void gp_endpoints_show_pass(bool begins);
void gp_endpoints_receive(gp_dispatch_t *dispatch);
/* Returns whether any message still waits for room. */
bool gp_endpoints_progress(void);
void gp_endpoints_close(void);

#endif
