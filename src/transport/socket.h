/* A Unix datagram socket, by which a node's ranks reach each other's helper thread without MPI.
 *
 * Its name is abstract, so it goes with the process. Datagrams from other users are dropped. All of
 * this is thread-safe, once it is open. */
#ifndef GP_TRANSPORT_SOCKET_H
#define GP_TRANSPORT_SOCKET_H

#include <stdbool.h>
#include <stdint.h>

typedef enum gp_datagram {
    GP_DATAGRAM_NOTHING,
    GP_DATAGRAM_WAKE,       /* the sender waits for something that this rank must do */
    GP_DATAGRAM_FREED,      /* the sender has freed the allocation with that id */
    GP_DATAGRAM_RING,       /* it asks for the descriptor of the ring with that inode */
    GP_DATAGRAM_ALLOCATION, /* it asks for the descriptor of the allocation with that id */
    GP_DATAGRAMS
} gp_datagram_t;

/* Returns a descriptor, which is sent back and closed; or -1. */
typedef int gp_datagram_handler_t(int rank, uint64_t id);

/* Before the socket is open. */
void gp_socket_listen(gp_datagram_t kind, gp_datagram_handler_t *handler);
/* False, with errno set, if it cannot be made. */
bool gp_socket_open(int rank, int ranks);
/* This rank's; 0 if it has none. */
uint64_t gp_socket_name(void);
void gp_socket_meet(int rank, uint64_t name);
/* Never waits. False if the datagram was not taken. */
bool gp_socket_tell(int rank, gp_datagram_t kind, uint64_t id);
bool gp_socket_reaches(int rank);
/* The descriptor with which that rank answers within a second; or -1. */
int gp_socket_ask(int rank, gp_datagram_t kind, uint64_t id);
/* Waits so long for a datagram, and handles those that have come. */
void gp_socket_serve(int milliseconds);
void gp_socket_close(void);

#endif
