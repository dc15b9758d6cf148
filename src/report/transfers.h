/* Every send, receive and collective, rank by rank, in the order posted. */
#ifndef GP_REPORT_TRANSFERS_H
#define GP_REPORT_TRANSFERS_H

#include "report/rows.h"
#include "report/words.h"

/* The keys of `--transfers --json`, and whether each is a number. */
/* clang-format off */
#define GP_FIELDS(X)                                                                             \
    X(schema, 1) X(rank, 1) X(peer, 1) X(op, 0) X(call, 0) X(comm, 0) X(tag, 1) X(seq, 1)        \
    X(state, 0) X(bytes, 1) X(memory, 0) X(peer_memory, 0) X(gpu, 0) X(peer_gpu, 0) X(path, 0)   \
    X(link, 0) X(nic, 0) X(reason_code, 0) X(reason, 0) X(packing, 0) X(cuda_error, 1)           \
    X(start_us, 1) X(wait_us, 1) X(move_us, 1) X(gb_per_s, 1) X(timing, 0) X(delay, 0)           \
    X(delay_us, 1) X(site, 0) X(region, 0) X(comm_name, 0) X(host, 0) X(simulated, 0)           \
    X(mover, 0) X(evidence, 0) X(algorithm, 0) X(fallback, 0)
/* clang-format on */

typedef enum gp_field {
#define GP_FIELD_NUMBER(key, numeric) GP_FIELD_##key,
    GP_FIELDS(GP_FIELD_NUMBER) GP_FIELD_COUNT
#undef GP_FIELD_NUMBER
} gp_field_t;

const char *gp_field_key(gp_field_t field);
bool gp_field_is_numeric(gp_field_t field);

typedef struct gp_entry {
    gp_source_t *source;
    const gp_receipt_t *receipt;
    long long sequence;  /* -1 if it is unknown, or was not counted */
    gp_sentence_t *room; /* for the text of one value at a time */
} gp_entry_t;

gp_value_t gp_entry_value(const gp_entry_t *entry, gp_field_t field);
/* `"key":value`, with commas between. */
void gp_entry_print_json(const gp_entry_t *entry, const gp_field_t *fields, size_t count);

typedef void gp_entry_visit_t(const gp_entry_t *entry, void *argument);
/* Those that the filter selects. Counting takes memory for each distinct tag. */
void gp_source_entries(gp_source_t *source, bool counting, gp_entry_visit_t *visit, void *argument);
void gp_report_entries(gp_report_t *report, const char *doing, bool counting,
                       gp_entry_visit_t *visit, void *argument);

#endif
