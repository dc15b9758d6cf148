/* Keeps one rank's receipts. They are stored straight into a mapped file, so a transfer costs no
 * system call and a killed job loses nothing. Trouble with the file is logged once and never fails
 * a transfer. Not thread-safe. */
#ifndef GP_RECORD_WRITER_H
#define GP_RECORD_WRITER_H

#include "record/facts.h"
#include "record/stay.h"

typedef struct gp_writer gp_writer_t;

/* A transfer's place in the file. */
typedef struct gp_ticket {
    struct gp_block *block; /* NULL for a place that is kept only while it is pending */
    gp_receipt_t *slot;
} gp_ticket_t;

typedef struct gp_writer_options {
    const char *folder; /* made if missing; empty to keep totals in memory only */
    const char *run, *host;
    int rank, ranks;
    bool simulated;
    uint64_t machine;
    uint64_t started_ns; /* since 1970 */
    uint64_t limit;      /* bytes of single receipts; single stays get a third as much */
} gp_writer_options_t;

gp_writer_t *gp_writer_open(const gp_writer_options_t *options);
/* Marks the file finished. Tickets still out stay pending, and must not be used again. */
void gp_writer_close(gp_writer_t *writer);
bool gp_writer_has_file(const gp_writer_t *writer);

/* Takes the next place, and shows the transfer as pending. */
gp_ticket_t gp_writer_begin(gp_writer_t *writer, const gp_receipt_t *receipt);
void gp_writer_await(gp_ticket_t ticket, gp_awaited_t how, uint16_t thread);
/* Stores its outcome, and adds it to the totals. Returns whether it is the first of its kind. */
bool gp_writer_end(gp_writer_t *writer, gp_ticket_t ticket, gp_receipt_t *receipt);

/* A thread's own slot, for it to show what it is in. NULL if the file has no room. */
gp_receipt_t *gp_writer_thread_slot(gp_writer_t *writer);
/* Adds one call, which ended at `now`, to the total for its site and thread. */
void gp_writer_count_stay(gp_writer_t *writer, const gp_stay_t *stay, uint64_t now);
void gp_writer_keep_stay(gp_writer_t *writer, const gp_stay_t *stay);
void gp_writer_mark_alive(gp_writer_t *writer, uint64_t now);
void gp_writer_mark_end(gp_writer_t *writer, uint64_t now);

void gp_writer_add_fact(gp_writer_t *writer, const gp_fact_t *fact, const char *text);
void gp_writer_set_flag(gp_writer_t *writer, enum gp_file_flag flag);

const gp_file_header_t *gp_writer_header(const gp_writer_t *writer);
const gp_facts_t *gp_writer_facts(const gp_writer_t *writer);
/* Whether the file was taken from under it, and some totals with it. */
bool gp_writer_lost_file(const gp_writer_t *writer);
/* Visits the totals; start with *cursor at 0. NULL at the end. */
const gp_receipt_t *gp_writer_next_total(const gp_writer_t *writer, size_t *cursor);
const gp_stay_t *gp_writer_next_stay_total(const gp_writer_t *writer, size_t *cursor);

#endif
