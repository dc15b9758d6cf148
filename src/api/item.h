/* One message of a call of <gpupath.h>, from its checking to its receipt. */
#ifndef GP_API_ITEM_H
#define GP_API_ITEM_H

#include "engine/calls/post.h"

typedef struct gp_item {
    gp_op_t op;
    gp_message_t message;
    gp_checked_t checked; /* refers to `message`, so an item stays where it is */
    gp_request_t *request;
    gpupath_receipt_t *receipt; /* the program's; may be NULL */
} gp_item_t;

/* What the program asked for. */
typedef struct gp_order {
    gp_call_t call;
    const void *caller;
    const gpupath_message_t *messages;
    int count;
    MPI_Comm comm;
} gp_order_t;

/* Fails unless the engine is running. */
gpupath_status_t gp_api_ready(const char *call);
/* On success the caller frees `items`. Call without the lock. */
gpupath_status_t gp_items_check(const gp_order_t *order, gp_item_t **items);
/* Fills in the program's receipt from its complete request, and returns the status there. */
gpupath_status_t gp_item_report(const gp_item_t *item);
/* The same for a message that has not moved, or not yet. */
void gp_item_report_unmoved(const gp_item_t *item, gpupath_status_t status, CUresult cause);

#endif
