/* Whether a datatype is one run of bytes. Sizes alone cannot say: a type with no gap may still list
 * its blocks backwards, and copying it whole would deliver them in the wrong order. */
#include "base/status.h"
#include "engine/datatype.h"

#include <stdlib.h>

typedef struct recipe {
    int combiner, type_count;
    int *integers;
    MPI_Aint *addresses;
    MPI_Datatype *types;
} recipe_t;

/* Blocks seen so far, which must each begin where the one before ended. */
typedef struct run {
    bool begun;
    MPI_Aint end;
} run_t;

static MPI_Aint extent_of(MPI_Datatype type)
{
    MPI_Aint lower, extent;
    PMPI_Type_get_extent(type, &lower, &extent);
    return extent;
}

static bool extends(run_t *run, MPI_Aint at, MPI_Datatype type, int count)
{
    MPI_Count size;
    MPI_Aint first, span;
    PMPI_Type_size_x(type, &size);
    if (size == 0 || count == 0)
        return true;
    PMPI_Type_get_true_extent(type, &first, &span);
    if ((run->begun && at + first != run->end) || (count > 1 && extent_of(type) != size))
        return false;
    *run = (run_t){true, at + first + size * count};
    return true;
}

static bool blocks_adjoin(const recipe_t *r)
{
    const int *n = r->integers;
    MPI_Aint unit = extent_of(r->types[0]);
    run_t run = {0};
    bool adjoin = true;
    for (int i = 0; adjoin && i < n[0]; i++) {
        if (r->combiner == MPI_COMBINER_INDEXED)
            adjoin = extends(&run, n[1 + n[0] + i] * unit, r->types[0], n[1 + i]);
        else if (r->combiner == MPI_COMBINER_INDEXED_BLOCK)
            adjoin = extends(&run, n[2 + i] * unit, r->types[0], n[1]);
        else if (r->combiner == MPI_COMBINER_HINDEXED_BLOCK)
            adjoin = extends(&run, r->addresses[i], r->types[0], n[1]);
        else if (r->combiner == MPI_COMBINER_HINDEXED)
            adjoin = extends(&run, r->addresses[i], r->types[0], n[1 + i]);
        else
            adjoin = extends(&run, r->addresses[i], r->types[i], n[1 + i]) &&
                     gp_type_is_dense(r->types[i], n[1 + i] > 0);
    }
    return adjoin;
}

/* For a type that is known to have no gap. */
static bool in_order(const recipe_t *r, MPI_Count size)
{
    if (r->type_count == 0)
        return true; /* the Fortran kinds */
    if (r->combiner == MPI_COMBINER_STRUCT)
        return blocks_adjoin(r);
    if (!gp_type_is_dense(r->types[0], 1))
        return false;

    const int *n = r->integers;
    MPI_Count inner;
    run_t run = {0};
    PMPI_Type_size_x(r->types[0], &inner);
    switch (r->combiner) {
    case MPI_COMBINER_VECTOR:
    case MPI_COMBINER_HVECTOR: {
        MPI_Aint stride =
            r->combiner == MPI_COMBINER_VECTOR ? n[2] * extent_of(r->types[0]) : r->addresses[0];
        return extends(&run, 0, r->types[0], n[1]) &&
               (n[0] == 1 || extends(&run, stride, r->types[0], n[1]));
    }
    case MPI_COMBINER_INDEXED:
    case MPI_COMBINER_HINDEXED:
    case MPI_COMBINER_INDEXED_BLOCK:
    case MPI_COMBINER_HINDEXED_BLOCK:
        return blocks_adjoin(r);
    default: /* dup, resized, contiguous and the arrays: elements at rising multiples of the extent
              */
        return size == inner || extent_of(r->types[0]) == inner;
    }
}

bool gp_type_is_dense(MPI_Datatype type, int count)
{
    MPI_Count size;
    MPI_Aint first, span;
    PMPI_Type_size_x(type, &size);
    if (size == 0 || count == 0)
        return true;
    PMPI_Type_get_true_extent(type, &first, &span);
    if (span != size || (count > 1 && extent_of(type) != size))
        return false;

    recipe_t r;
    int integers, addresses;
    PMPI_Type_get_envelope(type, &integers, &addresses, &r.type_count, &r.combiner);
    if (r.combiner == MPI_COMBINER_NAMED)
        return true;
    r.integers = gp_alloc((size_t)integers * sizeof(int));
    r.addresses = gp_alloc((size_t)addresses * sizeof(MPI_Aint));
    r.types = gp_alloc((size_t)r.type_count * sizeof(MPI_Datatype));
    PMPI_Type_get_contents(type, integers, addresses, r.type_count, r.integers, r.addresses,
                           r.types);
    bool dense = in_order(&r, size);
    for (int i = 0; i < r.type_count; i++)
        if (gp_type_is_derived(r.types[i]))
            PMPI_Type_free(&r.types[i]);
    free(r.types);
    free(r.addresses);
    free(r.integers);
    return dense;
}
