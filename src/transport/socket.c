#include "transport/socket.h"

#include "base/clock.h"
#include "base/status.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { LONGEST_ANSWER_MS = 1000, MOST_AT_ONCE = 64 };

typedef struct datagram {
    uint64_t id;
    int32_t rank;
    uint32_t kind;
} datagram_t;

typedef union enclosures {
    struct cmsghdr aligned;
    char bytes[CMSG_SPACE(sizeof(struct ucred)) + CMSG_SPACE(sizeof(int))];
} enclosures_t;

typedef struct address {
    struct sockaddr_un name;
    socklen_t bytes;
} address_t;

static gp_datagram_handler_t *handlers[GP_DATAGRAMS];
static _Atomic uint64_t *names; /* by rank; NULL while it is closed */
static int own = -1, own_rank, rank_count;

static address_t address_of(uint64_t name)
{
    address_t address = {.name.sun_family = AF_UNIX};
    const int length = snprintf(address.name.sun_path + 1, sizeof address.name.sun_path - 1,
                                "gpupath-%016" PRIx64, name);
    address.bytes = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
    return address;
}

void gp_socket_listen(gp_datagram_t kind, gp_datagram_handler_t *handler)
{
    handlers[kind] = handler;
}

bool gp_socket_open(int rank, int ranks)
{
    uint64_t name;
    if (getrandom(&name, sizeof name, 0) != sizeof name)
        return false;
    const address_t address = address_of(name |= 1);
    own = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (own < 0 || setsockopt(own, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) != 0 ||
        bind(own, (const struct sockaddr *)&address.name, address.bytes) != 0) {
        gp_socket_close();
        return false;
    }
    own_rank = rank;
    rank_count = ranks;
    names = gp_alloc((size_t)ranks * sizeof *names);
    names[rank] = name;
    return true;
}

uint64_t gp_socket_name(void)
{
    return names ? names[own_rank] : 0;
}

void gp_socket_meet(int rank, uint64_t name)
{
    if (names)
        names[rank] = name;
}

/* With no address, the socket is one of a pair. */
static bool post(int socket, address_t *to, datagram_t datagram, int descriptor)
{
    enclosures_t enclosures = {.aligned = {.cmsg_len = CMSG_LEN(sizeof descriptor),
                                           .cmsg_level = SOL_SOCKET,
                                           .cmsg_type = SCM_RIGHTS}};
    const struct msghdr message = {.msg_name = to ? &to->name : NULL,
                                   .msg_namelen = to ? to->bytes : 0,
                                   .msg_iov = &(struct iovec){&datagram, sizeof datagram},
                                   .msg_iovlen = 1,
                                   .msg_control = descriptor < 0 ? NULL : &enclosures,
                                   .msg_controllen =
                                       descriptor < 0 ? 0 : CMSG_SPACE(sizeof descriptor)};
    memcpy(enclosures.bytes + CMSG_LEN(0), &descriptor, sizeof descriptor);
    return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) == sizeof datagram;
}

typedef struct received {
    datagram_t datagram;
    int descriptor;
    bool is_from_user;
} received_t;

/* False if there is none. */
static bool take(int socket, received_t *received)
{
    enclosures_t enclosures;
    struct msghdr message = {.msg_iov =
                                 &(struct iovec){&received->datagram, sizeof received->datagram},
                             .msg_iovlen = 1,
                             .msg_control = &enclosures,
                             .msg_controllen = sizeof enclosures};
    *received = (received_t){.descriptor = -1};
    const ssize_t bytes = recvmsg(socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    for (struct cmsghdr *part = bytes < 0 ? NULL : CMSG_FIRSTHDR(&message); part;
         part = CMSG_NXTHDR(&message, part)) {
        struct ucred sender;
        if (part->cmsg_type == SCM_CREDENTIALS) {
            memcpy(&sender, CMSG_DATA(part), sizeof sender);
            received->is_from_user = sender.uid == getuid() && bytes == sizeof received->datagram;
        }
        for (size_t at = 0; part->cmsg_type == SCM_RIGHTS && CMSG_LEN(at) < part->cmsg_len;
             at += sizeof(int)) {
            if (received->descriptor >= 0)
                close(received->descriptor);
            memcpy(&received->descriptor, CMSG_DATA(part) + at, sizeof(int));
        }
    }
    return bytes >= 0;
}

static bool post_to(int rank, gp_datagram_t kind, uint64_t id, int descriptor)
{
    if (!names || !names[rank]) {
        errno = ENOTCONN;
        return false;
    }
    address_t address = address_of(names[rank]);
    return post(own, &address, (datagram_t){id, own_rank, kind}, descriptor);
}

bool gp_socket_tell(int rank, gp_datagram_t kind, uint64_t id)
{
    return post_to(rank, kind, id, -1);
}

/* A socket's queue may hold as few as ten datagrams. */
bool gp_socket_reaches(int rank)
{
    return gp_socket_tell(rank, GP_DATAGRAM_NOTHING, 0) || errno == EAGAIN;
}

static bool await_datagram(int socket, int milliseconds)
{
    return poll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1, milliseconds) > 0;
}

/* The answer comes by a socket that travels with the question, so no other thread can take it. */
int gp_socket_ask(int rank, gp_datagram_t kind, uint64_t id)
{
    int pair[2];
    received_t answer = {.descriptor = -1};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) != 0)
        return -1;
    const uint64_t deadline = gp_now() + LONGEST_ANSWER_MS * GP_MILLISECOND;
    bool asked;
    while (!(asked = post_to(rank, kind, id, pair[1])) && errno == EAGAIN && gp_now() < deadline)
        gp_nap();
    close(pair[1]);
    if (asked && await_datagram(pair[0], LONGEST_ANSWER_MS))
        take(pair[0], &answer);
    close(pair[0]);
    return answer.descriptor;
}

static void handle(const received_t *received)
{
    const datagram_t *datagram = &received->datagram;
    if (!received->is_from_user || datagram->kind >= GP_DATAGRAMS || !handlers[datagram->kind] ||
        datagram->rank < 0 || datagram->rank >= rank_count)
        return;
    const int answer = handlers[datagram->kind](datagram->rank, datagram->id);
    if (answer >= 0) {
        post(received->descriptor, NULL, *datagram, answer);
        close(answer);
    }
}

void gp_socket_serve(int milliseconds)
{
    received_t received;
    if (milliseconds && !await_datagram(own, milliseconds))
        return;
    for (int i = 0; i < MOST_AT_ONCE && take(own, &received); i++) {
        handle(&received);
        if (received.descriptor >= 0)
            close(received.descriptor);
    }
}

void gp_socket_close(void)
{
    if (own >= 0)
        close(own);
    own = -1;
    free(names);
    names = NULL;
}
