/* Each way of making a communicator must give it an id of its own. */
#include "tests/mpi/support.h"

enum { MOST = 20 };

static int make_duplicates(MPI_Comm *made)
{
    MPI_Request requests[2];
    MPI_Comm_dup(WORLD, &made[0]);
    MPI_Comm_dup(made[0], &made[1]);
    MPI_Comm_dup_with_info(WORLD, MPI_INFO_NULL, &made[2]);
    MPI_Comm_idup(WORLD, &made[3], &requests[0]);
    MPI_Comm_idup(made[0], &made[4], &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    return 5;
}

/* Ranks 0 and 1 alone make one, so any count that the others keep falls behind. */
static int make_subsets(MPI_Comm *made)
{
    MPI_Group all;
    MPI_Group two;
    MPI_Comm_group(WORLD, &all);
    MPI_Group_incl(all, 2, (int[]){1, 0}, &two);
    made[0] = MPI_COMM_NULL;
    if (rank < 2)
        MPI_Comm_create_group(WORLD, two, 0, &made[0]);
    MPI_Comm_create(WORLD, two, &made[1]);
    MPI_Comm_split(WORLD, rank % 2, -rank, &made[2]);
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &made[3]);
    MPI_Intercomm_create(made[2], 0, WORLD, rank % 2 ? 2 : 3, 0, &made[4]);
    MPI_Comm_dup(made[4], &made[5]);
    MPI_Intercomm_merge(made[4], rank % 2, &made[6]);
    MPI_Group_free(&two);
    MPI_Group_free(&all);
    return 7;
}

static int make_topologies(MPI_Comm *made)
{
    const int next[] = {(rank + 1) % ranks};
    const int previous[] = {(rank + ranks - 1) % ranks};
    const int one[] = {1};
    MPI_Cart_create(WORLD, 2, (int[]){2, 2}, (int[]){1, 1}, 1, &made[0]);
    MPI_Cart_sub(made[0], (int[]){1, 0}, &made[1]);
    MPI_Graph_create(WORLD, 4, (int[]){1, 2, 3, 4}, (int[]){1, 0, 3, 2}, 0, &made[2]);
    MPI_Dist_graph_create(WORLD, 1, &rank, one, next, one, MPI_INFO_NULL, 0, &made[3]);
    MPI_Dist_graph_create_adjacent(WORLD, 1, previous, one, 1, next, one, MPI_INFO_NULL, 0,
                                   &made[4]);
    return 5;
}

static int partner_in(MPI_Comm comm)
{
    int inter;
    int own;
    int size;
    MPI_Comm_size(comm, &size);
    MPI_Comm_test_inter(comm, &inter);
    MPI_Comm_rank(comm, &own);
    return inter ? own : size - 1 - own;
}

/* On four ranks. One tag everywhere, received in the opposite order, with each communicator freed
 * while its messages are under way. */
static void communicators(void)
{
    MPI_Comm comms[MOST];
    MPI_Request requests[2 * MOST];
    buffer_t outs[MOST];
    buffer_t ins[MOST];
    EQUAL(ranks, 4);
    int count = make_subsets(comms);
    count += make_duplicates(comms + count);
    count += make_topologies(comms + count);
    for (int i = 0; i < count; i++) {
        outs[i] = filled(DEVICE, LARGE + (size_t)i, (unsigned)i);
        ins[i] = buffer(DEVICE, LARGE + MOST);
        requests[i] = requests[count + i] = MPI_REQUEST_NULL;
        if (comms[i] != MPI_COMM_NULL)
            MPI_Isend(outs[i].data, LARGE + i, MPI_BYTE, partner_in(comms[i]), 0, comms[i],
                      &requests[i]);
    }
    for (int i = count - 1; i >= 0; i--) {
        if (comms[i] == MPI_COMM_NULL)
            continue;
        MPI_Irecv(ins[i].data, LARGE + MOST, MPI_BYTE, MPI_ANY_SOURCE, 0, comms[i],
                  &requests[count + i]);
        MPI_Comm_free(&comms[i]);
    }
    MPI_Waitall(2 * count, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < count; i++) {
        CONSUME(&ins[i], i < 2 && rank >= 2 ? 0 : LARGE + (size_t)i, (unsigned)i);
        release(&outs[i]);
    }
}

/* Made behind gpupath's back, as Fortran code and MPI_Comm_spawn make them. */
static void foreign_communicator(void)
{
    MPI_Comm comms[2];
    BEHIND_GPUPATH(Comm_split)(WORLD, 0, 0, &comms[0]);
    for (int i = 0; i < 2; i++) {
        if (i == 1)
            MPI_Comm_dup(comms[0], &comms[1]); /* this one is seen, and gets an id */
        (rank == 0 ? send_one : receive_one)(DEVICE, 0, 1 - rank, 0, comms[i]);
        (rank == 0 ? send_one : receive_one)(DEVICE, LARGE, 1 - rank, 0, comms[i]);
    }
    MPI_Comm_free(&comms[1]);
    MPI_Comm_free(&comms[0]);
}

/* As a library keeps a private communicator on the program's. */
static int copy_private(MPI_Comm comm, int key, void *private_comm, void *value, void *copy,
                        int *copied)
{
    (void)comm, (void)key, (void)value, (void)copy;
    MPI_Comm *comms = private_comm;
    *copied = 0;
    return MPI_Comm_dup(comms[0], &comms[1]);
}

/* Keyvals are local, so the ranks' callbacks may run in different orders. */
static void dup_inside_idup(void)
{
    for (int spare_keys = 0; spare_keys < 40; spare_keys++) {
        int key, spare;
        MPI_Request request;
        MPI_Comm parent, made, inner[2];
        MPI_Comm_dup(WORLD, &parent);
        MPI_Comm_dup(WORLD, &inner[0]);
        if (rank == 1)
            MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &spare, NULL);
        MPI_Comm_create_keyval(copy_private, MPI_COMM_NULL_DELETE_FN, &key, inner);
        MPI_Comm_set_attr(parent, key, NULL);
        MPI_Comm_idup(parent, &made, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Comm *all[] = {&made, &inner[1], &inner[0], &parent};
        for (int i = 0; i < (int)COUNT(all); i++) {
            (rank == 0 ? send_one : receive_one)(DEVICE, LARGE, 1 - rank, i, *all[i]);
            MPI_Comm_free(all[i]);
        }
    }
}

static int receive_in_callback(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)key, (void)value, (void)extra;
    if (comm != WORLD && rank == 1)
        receive_one(DEVICE, SMALL, 0, 0, comm);
    return MPI_SUCCESS;
}

/* An inherited attribute is older than gpupath's own, so its callback runs after that has gone. */
static void traffic_in_comm_free(void)
{
    int key;
    MPI_Comm comm;
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, receive_in_callback, &key, NULL);
    MPI_Comm_set_attr(WORLD, key, NULL);
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_delete_attr(WORLD, key);
    if (rank == 0)
        send_one(DEVICE, SMALL, 1, 0, comm);
    MPI_Comm_free(&comm);
}

const test_case_t communicator_cases[] = {
    {"traffic-in-comm-free", traffic_in_comm_free},
    {"communicators", communicators},
    {"dup-inside-idup", dup_inside_idup},
    {"foreign-communicator", foreign_communicator},
    {0},
};
