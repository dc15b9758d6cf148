/* MPI_Pack and its kin. */
#include "interpose/wrap.h"

/* The part of a packed buffer that a call may use. */
typedef struct stretch {
    MPI_Count room, at, bytes;
} stretch_t;

static gp_descriptor_t side_of(const void *packed, stretch_t *stretch, const char *form,
                               const gp_descriptor_t *data)
{
    if (data->count > 0 && data->type != MPI_DATATYPE_NULL && data->type && stretch->at >= 0) {
        MPI_Aint external = 0;
        if (form)
            PMPI_Pack_external_size(form, 1, data->type, &external);
        PMPI_Type_size_x(data->type, &stretch->bytes);
        stretch->bytes = (form ? external : stretch->bytes) * data->count;
        if (stretch->bytes > stretch->room - stretch->at)
            stretch->bytes = stretch->room - stretch->at;
    }
    return (gp_descriptor_t){.buffer = packed,
                             .counts = NUMBERS(&stretch->bytes),
                             .places = NUMBERS(&stretch->at),
                             .type = MPI_BYTE};
}

/* `data` and `packed` are the sides, one each of `out` and `in`. */
#define PACKING(function, data, packed, form, on, parameters, arguments)                        \
    int MPI_##function parameters                                                               \
    {                                                                                           \
        gp_operation_t o = {.name = "MPI_" #function,                                           \
                            .data = {.buffer = data, .count = count, .type = type},             \
                            .packed.buffer = packed,                                            \
                            .comm = (on)};                                                      \
        stretch_t stretch = {room, at ? *at : -1, 0};                                           \
        if (at && !(form) && gp_engine_pack(&o, &o.data == &o.in, room, *at, &stretch.bytes)) { \
            *at += (__typeof__(*at))stretch.bytes;                                              \
            return o.code;                                                                      \
        }                                                                                       \
        o.packed = side_of(packed, &stretch, form, &o.data);                                    \
        RUN_OPERATION(o, out, in, PMPI_##function arguments, NULL);                             \
    }

#define WIDE_   MPI_Aint
#define WIDE__c MPI_Count

#define PACKINGS(c, number, place)                                                                \
    PACKING(Pack##c, out, in, (const char *)NULL, comm,                                           \
            (const void *out, number count, MPI_Datatype type, void *in, number room, number *at, \
             MPI_Comm comm),                                                                      \
            (out, count, type, in, room, at, comm))                                               \
    PACKING(Unpack##c, in, out, (const char *)NULL, comm,                                         \
            (const void *out, number room, number *at, void *in, number count, MPI_Datatype type, \
             MPI_Comm comm),                                                                      \
            (out, room, at, in, count, type, comm))                                               \
    PACKING(Pack_external##c, out, in, form, MPI_COMM_WORLD,                                      \
            (const char form[], const void *out, number count, MPI_Datatype type, void *in,       \
             WIDE_##c room, WIDE_##c *at),                                                        \
            (form, out, count, type, in, room, at))                                               \
    PACKING(Unpack_external##c, in, out, form, MPI_COMM_WORLD,                                    \
            (const char form[], const void *out, WIDE_##c room, WIDE_##c *at, void *in,           \
             number count, MPI_Datatype type),                                                    \
            (form, out, room, at, in, count, type))

/* NOLINTNEXTLINE(misc-redundant-expression) */
EACH_WIDTH(PACKINGS)
