#include "interpose/wrap.h"

static int created(int code, MPI_Comm parent, const MPI_Comm *made)
{
    if (code == MPI_SUCCESS)
        gp_engine_comm_created(parent, *made);
    return code;
}

#define COPYING(parent, nonblocking, call)                                   \
    (gp_engine_comm_copy_begin(&(gp_duplication_t){0}, parent, nonblocking), \
     gp_engine_comm_copy_end(call))

#define CREATOR(name, parent, parameters, arguments) \
    RECORD(name, TIMED(name), parameters, arguments, \
           created(GP_ERROR_OF(COPYING(parent, false, PMPI_##name arguments)), parent, made))

CREATOR(Comm_dup, comm, (MPI_Comm comm, MPI_Comm *made), (comm, made))
CREATOR(Comm_dup_with_info, comm, (MPI_Comm comm, MPI_Info info, MPI_Comm *made),
        (comm, info, made))
CREATOR(Comm_create, comm, (MPI_Comm comm, MPI_Group group, MPI_Comm *made), (comm, group, made))
CREATOR(Comm_create_group, comm, (MPI_Comm comm, MPI_Group group, int tag, MPI_Comm *made),
        (comm, group, tag, made))
CREATOR(Comm_split, comm, (MPI_Comm comm, int colour, int key, MPI_Comm *made),
        (comm, colour, key, made))
CREATOR(Comm_split_type, comm, (MPI_Comm comm, int type, int key, MPI_Info info, MPI_Comm *made),
        (comm, type, key, info, made))
CREATOR(Cart_create, comm,
        (MPI_Comm comm, int n, const int dims[], const int periods[], int reorder, MPI_Comm *made),
        (comm, n, dims, periods, reorder, made))
CREATOR(Cart_sub, comm, (MPI_Comm comm, const int kept[], MPI_Comm *made), (comm, kept, made))
CREATOR(Graph_create, comm,
        (MPI_Comm comm, int n, const int index[], const int edges[], int reorder, MPI_Comm *made),
        (comm, n, index, edges, reorder, made))
CREATOR(Dist_graph_create, comm,
        (MPI_Comm comm, int n, const int nodes[], const int degrees[], const int targets[],
         const int weights[], MPI_Info info, int reorder, MPI_Comm *made),
        (comm, n, nodes, degrees, targets, weights, info, reorder, made))
CREATOR(Dist_graph_create_adjacent, comm,
        (MPI_Comm comm, int ins, const int sources[], const int in_weights[], int outs,
         const int targets[], const int out_weights[], MPI_Info info, int reorder, MPI_Comm *made),
        (comm, ins, sources, in_weights, outs, targets, out_weights, info, reorder, made))
CREATOR(Intercomm_create, comm,
        (MPI_Comm comm, int leader, MPI_Comm bridge, int remote_leader, int tag, MPI_Comm *made),
        (comm, leader, bridge, remote_leader, tag, made))
CREATOR(Intercomm_merge, comm, (MPI_Comm comm, int high, MPI_Comm *made), (comm, high, made))

#if GP_WRAPS_MPI_4
CREATOR(Comm_create_from_group, MPI_COMM_NULL,
        (MPI_Group group, const char *tag, MPI_Info info, MPI_Errhandler handler, MPI_Comm *made),
        (group, tag, info, handler, made))
CREATOR(Intercomm_create_from_groups, MPI_COMM_NULL,
        (MPI_Group local, int leader, MPI_Group remote, int remote_leader, const char *tag,
         MPI_Info info, MPI_Errhandler handler, MPI_Comm *made),
        (local, leader, remote, remote_leader, tag, info, handler, made))
#endif

#define IDUP(name, parameters, arguments) \
    RECORD(name, UNTIMED, parameters, arguments, COPYING(comm, true, PMPI_##name arguments))

IDUP(Comm_idup, (MPI_Comm comm, MPI_Comm *made, MPI_Request *request), (comm, made, request))
#if GP_WRAPS_MPI_4
IDUP(Comm_idup_with_info, (MPI_Comm comm, MPI_Info info, MPI_Comm *made, MPI_Request *request),
     (comm, info, made, request))
#endif

static int named(int code, MPI_Comm comm, const char *name)
{
    if (code == MPI_SUCCESS)
        gp_engine_comm_named(comm, name);
    return code;
}

RECORD(Comm_set_name, UNTIMED, (MPI_Comm comm, const char *name), (comm, name),
       named(PMPI_Comm_set_name(comm, name), comm, name))

RECORD(Comm_free, TIMED(Comm_free), (MPI_Comm * comm), (comm), gp_engine_comm_free(comm))
RECORD(Comm_disconnect, TIMED(Comm_disconnect), (MPI_Comm * comm), (comm),
       gp_engine_comm_disconnect(comm))
