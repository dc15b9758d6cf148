/* Keeps one rank's receipts. They are stored straight into a mapped file, so a transfer costs no
 * system call and a killed job loses nothing. Trouble with the file is logged once and never fails
 * a transfer. Not thread-safe. */
#ifndef GP_RECORD_WRITER_H
#define GP_RECORD_WRITER_H

#include "record/format.h"

typedef struct gp_writer gp_writer_t;

/* A transfer's place in the file. */
typedef struct gp_ticket {
    struct gp_block *block;
    gp_receipt_t *slot;
} gp_ticket_t;

typedef struct gp_writer_options {
    const char *folder; /* made if missing; empty to keep totals in memory only */
    const char *run, *host;
    int rank, ranks;
    bool simulated;
    uint64_t limit; /* bytes of single receipts */
} gp_writer_options_t;

gp_writer_t *gp_writer_open(const gp_writer_options_t *options);
/* Marks the file finished. Tickets still out stay pending, and must not be used again. */
void gp_writer_close(gp_writer_t *writer);
bool gp_writer_has_file(const gp_writer_t *writer);

/* Takes the next place, and shows the transfer as pending. */
gp_ticket_t gp_writer_begin(gp_writer_t *writer, const gp_receipt_t *receipt);
/* Stores its outcome, and adds it to the totals. */
void gp_writer_end(gp_writer_t *writer, gp_ticket_t ticket, gp_receipt_t *receipt);

void gp_writer_name_nic(gp_writer_t *writer, uint8_t number, const char *device);

/* Visits the totals; start with *cursor at 0. NULL at the end. */
const gp_receipt_t *gp_writer_next_total(const gp_writer_t *writer, size_t *cursor);

#endif
