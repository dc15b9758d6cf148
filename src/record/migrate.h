/* Reads the released versions of the receipt file as the current one. */
#ifndef GP_RECORD_MIGRATE_H
#define GP_RECORD_MIGRATE_H

#include "record/facts.h"

/* Takes a header as it lay in a file of version 1 or 2. Its `version` stays, and its `slot_bytes`
 * becomes that version's. */
void gp_migrate_header(gp_file_header_t *header);
gp_receipt_t gp_migrate_slot(const gp_file_header_t *header, const char *slot);
/* Takes slots from a block of NICs. Returns whether the block may hold more. */
bool gp_migrate_nics(const char *slots, size_t bytes, gp_facts_t *facts);

#endif
