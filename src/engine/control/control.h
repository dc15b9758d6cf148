/* Messages between the ranks' engines and transports, on the private communicator or a
 * shared-memory queue. */
#ifndef GP_ENGINE_CONTROL_CONTROL_H
#define GP_ENGINE_CONTROL_CONTROL_H

#include "transport/transport.h"

/* Message ids. A transport's id is its gp_path_t; protocol.h has the bodies of the others. */
enum {
    GP_MSG_HEADER = GP_PATH_COUNT,
    GP_MSG_FIN,
    GP_MSG_REVOKE,
    GP_MSG_REPACK,
    GP_MSG_REPACKED,
    GP_MSG_HOST_OFFERS,
    GP_MSG_SMALL_OFFERS,
    GP_MSG_CONNECT,
    GP_MSG_PING,
    GP_MSG_ROLL_CALL,
    GP_MSG_ROLL_ANSWER,
    GP_MSG_OUTBOX,
    GP_MSG_ABSENCE,
    GP_MSG_ADVICE,
    GP_MSG_PROBE,
    GP_MSG_STALE_HANDLE,
    GP_MSG_BALLOT,
    GP_MSG_IDS
};

/* The message is aligned for any type, and lasts until this returns. */
typedef void gp_handler_t(int rank, const void *message);

/* Opens the channel, and the transports on it. `start_helper` is called for each new endpoint. */
void gp_control_open(gp_choose_nic_t *choose_nic, void (*start_helper)(void));
/* Sets the handler of a message id. */
void gp_control_listen(int id, gp_handler_t *handler);
/* Tells the transports that only what is under way remains to be done. */
void gp_control_finish(void);
bool gp_control_is_finishing(void);
void gp_control_close(void);

/* Copies the message and never waits. Order between two ranks is kept. `unsent`, if given, stays
 * above its present value until MPI needs no more help from this rank to deliver it. */
void gp_control_send(int rank, int id, const void *message, size_t bytes, unsigned *unsent);
/* Hands what has arrived to its handlers. With `again_soon` it may leave what came through MPI. */
void gp_control_receive(bool again_soon);
/* Launches what the transports have held back. */
void gp_control_flush(void);
/* How long the next flush may wait for messages that are expected. */
uint64_t gp_control_worth_holding(void);
/* Advances the transports and outgoing messages; returns whether any is under way. */
bool gp_control_progress(void);
/* For the helper thread, without the lock: lets the transports give back freed memory. */
void gp_control_tend(void);

/* Counted from the start. Over the whole job the two are equal when nothing is on its way. */
typedef struct gp_traffic {
    uint64_t sent, received;
} gp_traffic_t;

gp_traffic_t gp_control_traffic(void);

#endif
