/* What the members of a row of totals share. */
#ifndef GP_REPORT_LABEL_H
#define GP_REPORT_LABEL_H

#include "report/report.h"

/* What does not apply is zero. Its texts are the report's, so equal ones have one address. */
typedef struct gp_label {
    uint8_t path, reason, size_class, op;
    gp_link_t link;
    uint16_t call; /* plus one */
    uint16_t from, to;
    const char *site, *region, *nic;
} gp_label_t;

gp_label_t gp_label_of_site(gp_source_t *source, unsigned site, gp_op_t op);
/* The same for a transfer or a total. A collective's own message has the collective's. */
gp_label_t gp_label_of_call(gp_source_t *source, const gp_receipt_t *receipt);
/* A message's path and link, and the link's two ends. */
gp_label_t gp_label_of_link(gp_source_t *source, const gp_receipt_t *receipt);

gp_key_t gp_label_key(const gp_label_t *label);
/* An object with every key that a label can have. */
json_t *gp_label_describe(const gp_label_t *label);

#endif
