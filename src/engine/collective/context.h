/* One run of a collective that takes part in an agreement, and what its back ends share. Needs the
 * lock, unless a function says not. */
#ifndef GP_ENGINE_COLLECTIVE_CONTEXT_H
#define GP_ENGINE_COLLECTIVE_CONTEXT_H

#include "engine/collective/agreement.h"
#include "engine/fallback/inspect.h"
#include "engine/pt2pt/request.h"
#include "schedule/schedule.h"

typedef struct gp_coll {
    gp_operation_t operation;
    gp_inspection_t seen;
    gp_comm_t *comm;
    gp_agreement_t *agreement;
    gp_coll_shape_t shape;
    bool small; /* below GPUPATH_COLLECTIVE_MIN: on this rank, and after the first round on all */
    int tag;
    gp_error_t error;
    gp_receipt_t receipt;
    unsigned slowness; /* of what the receipt names so far */
    /* Those of each side's blocks, unless its datatypes are plain: others cannot be read under the
     * lock. A type that cannot be read at all gives a view with no bytes. */
    gp_view_t *views[GP_AREA_SUMS];
    gp_layout_t *padded; /* of a reduction's datatype, if that is a pair with padding */
} gp_coll_t;

/* What a back end has come to. After a failure each still sends and receives what the other ranks
 * expect, so that none of them hangs. */
typedef enum gp_coll_status {
    GP_COLL_WAITS,  /* for other ranks */
    GP_COLL_MOVES,  /* data is moving */
    GP_COLL_CANNOT, /* every rank has found so, and nothing has been written */
    GP_COLL_ENDED
} gp_coll_status_t;

/* Call without the lock. */
void gp_coll_open(gp_coll_t *coll, const gp_operation_t *operation, const gp_inspection_t *seen);
void gp_coll_close(gp_coll_t *coll);

const gp_node_map_t *gp_coll_node_map(const gp_coll_t *coll);
gp_data_block_t gp_coll_block(const gp_coll_t *coll, gp_operand_t place);
/* Of a block that has bytes. False if its datatype cannot be read. */
bool gp_coll_view(const gp_coll_t *coll, gp_operand_t place, gp_view_t *view);

/* Only the program's own communicator hears of an error, and only of the first. */
void gp_coll_keep_error(gp_coll_t *coll, gp_error_t error);
void gp_coll_fail(gp_coll_t *coll, const char *doing, CUresult result);
/* A round in which all hear of any rank's failure. The second is false while it is open. */
void gp_coll_vote(gp_coll_t *coll, unsigned verdict, int voter);
bool gp_coll_has_voted(gp_coll_t *coll, unsigned *verdict);

/* The receipt names the slowest thing that it is told of. */
void gp_coll_note(gp_coll_t *coll, const gp_receipt_t *part);
/* Work that was meant for the GPU has passed through the host. */
void gp_coll_note_staged(gp_coll_t *coll, gp_reason_t reason, CUresult cause);
/* The same where the CPU has done what a kernel could not. */
void gp_coll_note_no_kernel(gp_coll_t *coll, CUresult refusal);

#endif
