/* What gpupath keeps about the program's datatypes. */
#ifndef GP_ENGINE_DATATYPE_DATATYPE_H
#define GP_ENGINE_DATATYPE_DATATYPE_H

#include "engine/core/job.h"
#include "engine/datatype/flatten.h"

void gp_types_open(void);

/* The size of a predefined type without gaps; 0 for any other, or a null one. Thread-safe. */
size_t gp_type_plain_size(MPI_Datatype type);

/* Made once, and valid for as long as the type is; NULL if it cannot be read. Call without the
 * lock, as gp_comm_of. */
gp_layout_t *gp_type_layout(MPI_Datatype type);

/* Keeps a derived type valid even if the program frees it. These need the lock. */
void gp_type_hold(MPI_Datatype type);
void gp_type_release(MPI_Datatype type);

/* A count and datatype for any number of packed bytes. Release it once MPI has been given it. */
typedef struct gp_packed {
    int count;
    MPI_Datatype type;
} gp_packed_t;

gp_packed_t gp_packed(size_t bytes);
void gp_packed_release(gp_packed_t *packed);

/* As MPI_Type_free, which takes effect once no request holds the type. */
int gp_engine_type_free(MPI_Datatype *type);

#endif
