/* The gdr path: the receiver's NIC reads the sender's GPU memory, and writes to its own GPU's.
 *
 * A sender cannot know that its receiver is on another node, so it registers nothing until it is
 * asked. It then lends its buffer or says why not, and the receiver gives it back when the read has
 * ended. Private to this folder. */
#ifndef GP_TRANSPORT_GDR_GDR_H
#define GP_TRANSPORT_GDR_GDR_H

#include "base/list.h"
#include "transport/gdr/ucx.h"
#include "transport/transport.h"

typedef struct gp_gdr_message {
    enum {
        GP_GDR_ASK,    /* receiver: lend me this much */
        GP_GDR_ANSWER, /* sender: a refusal, or a key followed by a worker's address */
        GP_GDR_RETURN, /* receiver: my NIC is done with it */
        GP_GDR_PING,   /* receiver: are you in MPI? */
        GP_GDR_PONG
    } type;
    /* Each is an address in one of the two processes, which the other only hands back. */
    gp_transfer_t *sender;
    struct gp_read *read;
    struct gp_registration *loan;

    uint64_t bytes;
    uint32_t key_bytes, address_bytes;
    uint8_t preferred, refusal, nic;
    bool forced, one_buffer; /* as in gp_nic_id_t and gp_outcome_t */
} gp_gdr_message_t;

typedef struct gp_gdr {
    const gp_channel_t *channel;
    const gp_settings_t *settings;
} gp_gdr_t;

extern gp_gdr_t gp_gdr;

/* One NIC of this node. UCX's choice of device holds for a whole context, so each has its own. */
typedef struct gp_rail {
    struct gp_rail *next;
    gp_nic_id_t nic;
    gp_reason_t failure; /* if set, what follows is empty */
    ucp_context_h context;
    ucp_worker_h worker;
    ucp_address_t *address;
    size_t address_bytes;
    bool has_registered; /* so a refusal is about one buffer, and not about all */
    bool stuck;          /* in connecting, so it cannot be closed */
    gp_context_t *gpu;   /* the last to use it */
} gp_rail_t;

/* The rail for a transfer's buffer, or why there is none. */
gp_reason_t gp_rail_for(const gp_transfer_t *transfer, bool sending, gp_path_t preferred,
                        gp_rail_t **rail);
void gp_rails_progress(void);
void gp_rails_close(void);

typedef struct gp_registration {
    gp_list_t node;
    gp_rail_t *rail;
    gp_buffer_t buffer; /* its address is the first registered */
    size_t bytes;
    unsigned users;
    bool cached;
    ucp_mem_h memory;     /* NULL in an entry that remembers a refusal */
    size_t least_refused; /* message of that allocation */
    uint64_t retry_at;
    void *key;
    size_t key_bytes;
} gp_registration_t;

/* Covers the first `bytes` of the transfer's buffer. NULL if the NIC refuses. */
gp_registration_t *gp_registration_acquire(gp_rail_t *rail, gp_transfer_t *transfer, size_t bytes);
void gp_registration_release(gp_registration_t *registration);
/* Looks at some, and drops those whose memory has been freed. */
void gp_registrations_tend(void);
void gp_registrations_close(void);

/* Reads once the sender's test pattern has come whole by the same NICs; see memory/pattern.h. */
void gp_gdr_check_and_read(gp_transfer_t *transfer);
void gp_gdr_checks_on_pong(int rank);
bool gp_gdr_checks_progress(void);
void gp_gdr_checks_close(void);

void gp_gdr_read(gp_transfer_t *transfer);
void gp_gdr_on_answer(const gp_gdr_message_t *answer);
void gp_gdr_on_pong(int rank);
bool gp_gdr_read_progress(void);
void gp_gdr_read_close(void);

void gp_gdr_tell(int rank, const gp_gdr_message_t *message);

#endif
