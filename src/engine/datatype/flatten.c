#include "engine/datatype/flatten.h"

#include "base/status.h"

#include <stdlib.h>
#include <string.h>

/* A constructor's arguments, in their order in the call, whichever C type each had. */
typedef struct recipe {
    int combiner;
    size_t type_count;
    MPI_Count *numbers;
    MPI_Datatype *types;
    /* Of the first `described` types. */
    gp_piece_t *pieces;
    size_t described;
    uint64_t size; /* of the type that it makes */
} recipe_t;

typedef struct envelope {
    MPI_Count integers, addresses, counts, types;
    int combiner;
} envelope_t;

static envelope_t envelope_of(MPI_Datatype type)
{
    envelope_t e;
#if GP_WRAPS_LARGE_COUNTS
    PMPI_Type_get_envelope_c(type, &e.integers, &e.addresses, &e.counts, &e.types, &e.combiner);
#else
    int integers, addresses, types;
    PMPI_Type_get_envelope(type, &integers, &addresses, &types, &e.combiner);
    e = (envelope_t){integers, addresses, 0, types, e.combiner};
#endif
    return e;
}

/* The Fortran kinds have a recipe, yet count as predefined and may not be freed. */
static bool is_predefined(int combiner)
{
    return combiner == MPI_COMBINER_NAMED || combiner == MPI_COMBINER_F90_REAL ||
           combiner == MPI_COMBINER_F90_COMPLEX || combiner == MPI_COMBINER_F90_INTEGER;
}

bool gp_type_is_derived(MPI_Datatype type)
{
    return !is_predefined(envelope_of(type).combiner);
}

MPI_Aint gp_type_extent(MPI_Datatype type)
{
    MPI_Aint lower, extent;
    PMPI_Type_get_extent(type, &lower, &extent);
    return extent;
}

static recipe_t read_recipe(MPI_Datatype type, const envelope_t *e)
{
    int *integers = gp_alloc((size_t)e->integers * sizeof(int));
    MPI_Aint *addresses = gp_alloc((size_t)e->addresses * sizeof(MPI_Aint));
    recipe_t r = {e->combiner, (size_t)e->types,
                  gp_alloc((size_t)(e->integers + e->addresses + e->counts) * sizeof(MPI_Count)),
                  gp_alloc((size_t)e->types * sizeof(MPI_Datatype)),
                  .pieces = gp_alloc((size_t)e->types * sizeof(gp_piece_t))};
    /* Large counts come after the arrays' leading integers, and before their other ones. */
    MPI_Count leading = e->combiner == MPI_COMBINER_SUBARRAY ? 1
                        : e->combiner == MPI_COMBINER_DARRAY ? 3
                                                             : 0;
#if GP_WRAPS_LARGE_COUNTS
    PMPI_Type_get_contents_c(type, e->integers, e->addresses, e->counts, e->types, integers,
                             addresses, r.numbers + leading, r.types);
#else
    PMPI_Type_get_contents(type, (int)e->integers, (int)e->addresses, (int)e->types, integers,
                           addresses, r.types);
#endif
    for (MPI_Count i = 0; i < e->integers; i++)
        r.numbers[i < leading ? i : i + e->counts] = integers[i];
    for (MPI_Count i = 0; i < e->addresses; i++)
        r.numbers[e->integers + i] = addresses[i];
    free(addresses);
    free(integers);
    return r;
}

static void forget_recipe(recipe_t *r)
{
    for (size_t i = 0; i < r->type_count; i++)
        if (gp_type_is_derived(r->types[i]))
            PMPI_Type_free(&r->types[i]);
    free(r->pieces);
    free(r->types);
    free(r->numbers);
}

/* MPI_SHORT_INT has a gap between its value and its index. */
static gp_piece_t predefined(MPI_Datatype type, gp_layout_t *layout)
{
    MPI_Count size;
    MPI_Aint first, span;
    PMPI_Type_size_x(type, &size);
    PMPI_Type_get_true_extent(type, &first, &span);
    if (!size || span == size)
        return gp_piece_run((uint64_t)size);
    gp_piece_t pair[] = {gp_piece_run((uint64_t)size - sizeof(int)),
                         gp_piece_shift(gp_piece_run(sizeof(int)), span - (int)sizeof(int))};
    return gp_piece_join(layout, pair, GP_COUNT(pair));
}

/* The indexed types and structs. */
static gp_piece_t list_of_blocks(const recipe_t *r, gp_layout_t *layout)
{
    const MPI_Count *n = r->numbers;
    bool alike =
        r->combiner == MPI_COMBINER_INDEXED_BLOCK || r->combiner == MPI_COMBINER_HINDEXED_BLOCK;
    bool in_elements =
        r->combiner == MPI_COMBINER_INDEXED || r->combiner == MPI_COMBINER_INDEXED_BLOCK;
    const MPI_Count *places = n + (alike ? 2 : 1 + n[0]);
    gp_piece_t *blocks = gp_alloc((size_t)n[0] * sizeof *blocks);
    MPI_Aint extent = gp_type_extent(r->types[0]);
    for (MPI_Count i = 0; i < n[0]; i++) {
        size_t member = r->combiner == MPI_COMBINER_STRUCT ? (size_t)i : 0;
        if (member && r->types[member] != r->types[member - 1])
            extent = gp_type_extent(r->types[member]);
        blocks[i] = gp_piece_shift(
            gp_piece_repeat(layout, r->pieces[member], (uint64_t)n[alike ? 1 : 1 + i], extent),
            places[i] * (in_elements ? extent : 1));
    }
    gp_piece_t joined = gp_piece_join(layout, blocks, (size_t)n[0]);
    free(blocks);
    layout->has_displacements |= n[0] > 1;
    return joined;
}

static gp_piece_t subarray(const MPI_Count *n, gp_layout_t *layout, gp_piece_t piece, int64_t unit)
{
    const MPI_Count dimensions = n[0], *sizes = n + 1;
    const MPI_Count *lengths = sizes + dimensions, *starts = lengths + dimensions;
    for (MPI_Count i = 0; i < dimensions; i++) {
        MPI_Count d = starts[dimensions] == MPI_ORDER_C ? dimensions - 1 - i : i;
        piece = gp_piece_shift(gp_piece_repeat(layout, piece, (uint64_t)lengths[d], unit),
                               starts[d] * unit);
        unit *= sizes[d];
    }
    return piece;
}

/* One process's share of a dimension: whole blocks, and perhaps a short last one. */
static gp_piece_t dealt(gp_layout_t *layout, gp_piece_t piece, int64_t unit, int64_t size,
                        int64_t block, int64_t processes, int64_t mine)
{
    int64_t first = mine * block;
    int64_t cycle = processes * block;
    int64_t whole = size >= first + block ? (size - first - block) / cycle + 1 : 0;
    int64_t last = first + whole * cycle;
    gp_piece_t one = gp_piece_repeat(layout, piece, (uint64_t)block, unit);
    gp_piece_t parts[] = {
        gp_piece_shift(gp_piece_repeat(layout, one, (uint64_t)whole, cycle * unit), first * unit),
        gp_piece_shift(
            gp_piece_repeat(layout, piece, (uint64_t)(last < size ? size - last : 0), unit),
            last * unit)};
    return gp_piece_join(layout, parts, GP_COUNT(parts));
}

static gp_piece_t darray(const MPI_Count *n, gp_layout_t *layout, gp_piece_t piece, int64_t unit)
{
    const MPI_Count dimensions = n[2], *sizes = n + 3, *ways = sizes + dimensions;
    const MPI_Count *blocks = ways + dimensions, *grid = blocks + dimensions;
    for (MPI_Count i = 0; i < dimensions; i++) {
        MPI_Count d = grid[dimensions] == MPI_ORDER_C ? dimensions - 1 - i : i;
        MPI_Count mine = n[1];
        for (MPI_Count later = d + 1; later < dimensions; later++)
            mine /= grid[later]; /* the grid of processes is in C order, whatever the array's */
        MPI_Count block = ways[d] == MPI_DISTRIBUTE_NONE          ? sizes[d]
                          : blocks[d] != MPI_DISTRIBUTE_DFLT_DARG ? blocks[d]
                          : ways[d] == MPI_DISTRIBUTE_CYCLIC      ? 1
                                                             : (sizes[d] + grid[d] - 1) / grid[d];
        piece = dealt(layout, piece, unit, sizes[d], block ? block : 1, grid[d], mine % grid[d]);
        unit *= sizes[d];
    }
    return piece;
}

static bool follow(const recipe_t *r, gp_layout_t *layout, gp_piece_t *element)
{
    const MPI_Count *n = r->numbers;
    *element = r->pieces[0];
    MPI_Aint extent = gp_type_extent(r->types[0]);
    switch (r->combiner) {
    case MPI_COMBINER_DUP:
    case MPI_COMBINER_RESIZED:
        return true;
    case MPI_COMBINER_CONTIGUOUS:
        layout->has_displacements |= n[0] == 2 && (uint64_t)extent != element->bytes;
        *element = gp_piece_repeat(layout, *element, (uint64_t)n[0], extent);
        return true;
    case MPI_COMBINER_VECTOR:
    case MPI_COMBINER_HVECTOR:
        layout->has_displacements |= r->combiner == MPI_COMBINER_HVECTOR || n[0] == 2;
        *element = gp_piece_repeat(
            layout, gp_piece_repeat(layout, *element, (uint64_t)n[1], extent), (uint64_t)n[0],
            n[2] * (r->combiner == MPI_COMBINER_VECTOR ? extent : 1));
        return true;
    case MPI_COMBINER_INDEXED:
    case MPI_COMBINER_HINDEXED:
    case MPI_COMBINER_INDEXED_BLOCK:
    case MPI_COMBINER_HINDEXED_BLOCK:
    case MPI_COMBINER_STRUCT:
        *element = list_of_blocks(r, layout);
        return true;
    case MPI_COMBINER_SUBARRAY:
        *element = subarray(n, layout, *element, extent);
        return true;
    case MPI_COMBINER_DARRAY:
        *element = darray(n, layout, *element, extent);
        return true;
    default:
        return false;
    }
}

/* Types can nest deeper than any thread's stack, so the recipes that are open are kept in an array.
 */
typedef struct nest {
    recipe_t *open;
    size_t depth, deepest;
} nest_t;

/* True, with its piece, if the type has no parts to describe first. */
static bool enter(nest_t *nest, MPI_Datatype type, gp_layout_t *layout, gp_piece_t *piece)
{
    MPI_Count size;
    envelope_t envelope = envelope_of(type);
    PMPI_Type_size_x(type, &size);
    if (!size || is_predefined(envelope.combiner)) {
        *piece = predefined(type, layout);
        return true;
    }
    if (nest->depth == nest->deepest)
        nest->open = gp_grow(nest->open, nest->deepest++, sizeof *nest->open);
    nest->open[nest->depth] = read_recipe(type, &envelope);
    nest->open[nest->depth++].size = (uint64_t)size;
    return false;
}

bool gp_type_describe(MPI_Datatype type, gp_layout_t *layout, gp_piece_t *element)
{
    nest_t nest = {0};
    bool known = true;
    for (bool has_piece = enter(&nest, type, layout, element); nest.depth > 0;) {
        recipe_t *r = &nest.open[nest.depth - 1];
        if (has_piece)
            r->pieces[r->described++] = *element;
        if (known && r->described < r->type_count) {
            has_piece = (r->described && r->types[r->described] == r->types[r->described - 1]) ||
                        enter(&nest, r->types[r->described], layout, element);
            continue;
        }
        /* If MPI reads a recipe differently, an error is better than wrong data. */
        known = known && r->type_count && follow(r, layout, element) && element->bytes == r->size;
        has_piece = true;
        forget_recipe(r);
        nest.depth--;
    }
    free(nest.open);
    return known;
}

gp_layout_t *gp_type_flatten(MPI_Datatype type)
{
    gp_layout_t *layout = gp_alloc(sizeof *layout);
    gp_piece_t element;
    if (!gp_type_describe(type, layout, &element)) {
        gp_layout_destroy(layout);
        return NULL;
    }
    gp_layout_finish(layout, element, gp_type_extent(type));
    return layout;
}
