/* Plays the lanes that a test machine lacks: NICs that reach GPU memory, GDRCopy, and MPICH's
 * copies.
 *
 * Run it under `gpupath watch` with later_ucx.so, so that the real UCX moves each message unseen.
 * Meanwhile this calls the operations of interfaces of its own, which do nothing. A message's tag
 * is its place in `plays`. */
#include "engine/taps/uct_abi.h"
#include "runtime_copy.h"
#include "support.h"

#include <dlfcn.h>
#include <stdlib.h>

enum { BYTES = 256 * KiB, HALF = BYTES / 2, NO_RESOURCE = -2 };

static gp_uct_status_t answer;

static gp_uct_status_t do_zcopy GP_UCT_ZCOPY
{
    (void)endpoint, (void)iov, (void)count, (void)remote, (void)key, (void)completion;
    return answer;
}

static gp_uct_status_t do_short GP_UCT_SHORT
{
    (void)endpoint, (void)buffer, (void)bytes, (void)remote, (void)key;
    return answer;
}

typedef struct lane {
    gp_uct_ops_t ops;
    gp_uct_endpoint_t endpoint;
} lane_t;

static lane_t near_nic, far_nic, gdrcopy;
static char staging[BYTES];

static void open_lane(lane_t *lane, const char *transport, const char *device)
{
    void *(*of_engine)(const char *) =
        (void *(*)(const char *))dlsym(RTLD_DEFAULT, "gpupath_loader_symbol");
    CHECK(of_engine);
    *lane = (lane_t){{.ep_put_zcopy = do_zcopy,
                      .ep_get_zcopy = do_zcopy,
                      .ep_put_short = do_short,
                      .ep_get_short = do_short},
                     {&lane->ops}};
    ((void (*)(void *, const void *, unsigned))of_engine("gpupath_engine_uct_opened"))(
        &lane->ops,
        &(gp_uct_parameters_t){
            .open_mode = GP_UCT_OPENS_DEVICE, .transport = transport, .device = device},
        GP_UCT_LAST_RELEASE);
}

/* The sender puts, and the receiver gets. */
static void rdma(lane_t *lane, void *address, size_t bytes)
{
    gp_uct_iov_t iov = {address, bytes, .count = 1};
    EQUAL((rank ? lane->ops.ep_get_zcopy : lane->ops.ep_put_zcopy)(&lane->endpoint, &iov, 1, 1, 0,
                                                                   NULL),
          answer);
}

static void by_gdrcopy(void *device)
{
    (rank ? gdrcopy.ops.ep_put_short : gdrcopy.ops.ep_get_short)(&gdrcopy.endpoint, staging, BYTES,
                                                                 (uintptr_t)device, 0);
}

static void whole(char *data)
{
    rdma(&near_nic, data, BYTES);
}

static void two_rails(char *data)
{
    rdma(&far_nic, data, HALF);
    rdma(&near_nic, data + HALF, HALF);
}

static void half_refused(char *data)
{
    rdma(&near_nic, data, HALF);
    answer = NO_RESOURCE;
    rdma(&near_nic, data + HALF, HALF);
    answer = 0;
}

static void far(char *data)
{
    rdma(&far_nic, data, BYTES);
}

static void through_host(char *data)
{
    if (rank)
        rdma(&near_nic, staging, BYTES);
    by_gdrcopy(data);
    if (!rank)
        rdma(&near_nic, staging, BYTES);
}

static void as_mpich(char *data)
{
    CHECK(runtime_copy(staging, data, BYTES) == 0);
}

int main(void)
{
    static const struct {
        void (*sender)(char *), (*receiver)(char *);
    } plays[] = {{NULL, whole},         {whole, NULL},    {NULL, two_rails},
                 {NULL, half_refused},  {NULL, far},      {through_host, NULL},
                 {whole, through_host}, {as_mpich, NULL}, {NULL, NULL}};
    start(MPI_THREAD_SINGLE);
    choose_gpu();
    open_lane(&near_nic, "rc_mlx5", "mlx5_0:1");
    open_lane(&far_nic, "dc_mlx5", "mlx5_7:1");
    open_lane(&gdrcopy, "gdr_copy", "cuda");
    for (int tag = 0; tag < (int)COUNT(plays); tag++) {
        buffer_t b = rank ? buffer(DEVICE, BYTES) : filled(DEVICE, BYTES, tag);
        void (*play)(char *) = rank ? plays[tag].receiver : plays[tag].sender;
        MPI_Request request;
        if (rank)
            MPI_Irecv(b.data, BYTES, MPI_BYTE, 0, tag, WORLD, &request);
        else
            MPI_Isend(b.data, BYTES, MPI_BYTE, 1, tag, WORLD, &request);
        if (play)
            play(b.data);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CONSUME(&b, BYTES, tag);
    }
    MPI_Finalize();
    return 0;
}
