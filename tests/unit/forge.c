/* Writes the receipts of a job too large to run here, marked as simulated.
 *
 *   forge FOLDER MACHINE RANKS RECEIPTS-A-RANK NEIGHBOURS [late|link RANK]
 *
 * Each node is the machine in that file, with a rank on each GPU. In each step, every rank sends to
 * its next NEIGHBOURS ranks and receives from as many before it, and then all meet in a barrier.
 * For the second quarter of its steps, RANK works 15 times as long, or its receives move that much
 * slower. If RANK is past the last, each rank is the late one in turn. */
#include "base/hash.h"
#include "base/status.h"
#include "plan/reason.h"
#include "record/writer.h"
#include "topology/formats/formats.h"

#include <stdlib.h>
#include <string.h>

enum { STEP_NS = 400000, SIZES = 12, TIMES_SLOWER = 15 };

static gp_topo_t *topo;
static int ranks, neighbours, steps, late_rank = -1, slow_rank = -1;

static int slow_steps_before(int step)
{
    return step <= steps / 4 ? 0 : (step < steps / 2 ? step : steps / 2) - steps / 4;
}

/* How much longer than usual a step is. */
static uint64_t extra_ns(int step)
{
    const bool slow =
        (late_rank >= 0 || slow_rank >= 0) && slow_steps_before(step + 1) > slow_steps_before(step);
    return slow ? (uint64_t)(TIMES_SLOWER - 1) * STEP_NS : 0;
}

static uint64_t step_begins(int step)
{
    return (uint64_t)step * STEP_NS + (uint64_t)slow_steps_before(step) * extra_ns(steps / 4);
}

static gp_receipt_t message(int rank, int index)
{
    int sending = index % 2;
    int hop = 1 + index / 2 % neighbours;
    int step = index / 2 / neighbours;
    int peer = (rank + (sending ? hop : ranks - hop)) % ranks;
    int gpus = topo->gpu_count;
    bool near = peer / gpus == rank / gpus;
    bool small = step % SIZES < 3;
    uint64_t bytes = UINT64_C(2048) << step % SIZES;
    gp_receipt_t r = {.comm = GP_COMM_WORLD,
                      .bytes = bytes,
                      .start_ns = step_begins(step) + (uint64_t)hop * 100,
                      .wait_ns = gp_hash_pair((uint64_t)rank, (uint64_t)index) % 20000,
                      .move_ns = small  ? 7000
                                 : near ? 2500 + bytes / 300
                                        : 6000 + bytes / 22,
                      .peer = peer,
                      .tag = hop,
                      .op = sending ? GP_OP_SEND : GP_OP_RECV,
                      .call = sending ? GP_CALL_Isend : GP_CALL_Irecv,
                      .memory = GP_MEMORY_DEVICE,
                      .peer_memory = GP_MEMORY_DEVICE,
                      .gpu = (uint8_t)(rank % gpus),
                      .peer_gpu = (uint8_t)(peer % gpus),
                      .path = small  ? GP_PATH_STAGED
                              : near ? GP_PATH_PEER
                                     : GP_PATH_GDR,
                      .link = {GP_LINK_MPI, 0},
                      .reason = small  ? GP_REASON_SMALL_MESSAGE
                                : near ? GP_REASON_NVLINK
                                       : GP_REASON_NIC_NEAR,
                      .timing = small ? GP_TIMING_GPU_COPIES : GP_TIMING_WHOLE,
                      .site = (uint16_t)(1 + sending),
                      .state = GP_STATE_DONE};
    if (!small)
        r.link = near ? gp_topo_link(topo, r.gpu, r.peer_gpu)
                      : (gp_link_t){GP_LINK_NIC, (uint8_t)topo->gpus[r.gpu].nic};
    const int late = late_rank < ranks ? late_rank : step % ranks;
    if (rank == late)
        r.start_ns += extra_ns(step);
    if (peer == late)
        r.wait_ns += extra_ns(step);
    if (rank == slow_rank && !sending && extra_ns(step))
        r.move_ns *= TIMES_SLOWER;
    return r;
}

static void write_stay(gp_writer_t *writer, gp_stay_t stay, uint64_t end_ns)
{
    stay.ns = end_ns - stay.start_ns;
    gp_writer_count_stay(writer, &stay, end_ns);
    gp_writer_keep_stay(writer, &stay);
}

/* The rank has posted its messages by the first time, and they have ended by the second. */
static void end_step(gp_writer_t *writer, int step, uint64_t posted_ns, uint64_t ended_ns)
{
    ended_ns = gp_min(ended_ns, step_begins(step + 1) - 2000);
    write_stay(writer, (gp_stay_t){.start_ns = posted_ns, .site = 3, .call = GP_CALL_Waitall},
               ended_ns);
    write_stay(writer,
               (gp_stay_t){.start_ns = ended_ns + 1,
                           .comm = GP_COMM_WORLD,
                           .number = step,
                           .site = 4,
                           .call = GP_CALL_Barrier,
                           .flags = GP_STAY_IS_COLLECTIVE},
               step_begins(step + 1) - 1000);
}

static void write_rank(const char *folder, const char *xml, int rank, int receipts)
{
    int node = rank / topo->gpu_count;
    uint64_t gpu = (uint64_t)(rank % topo->gpu_count);
    int nic = topo->gpus[gpu].nic;
    char host[32];
    snprintf(host, sizeof host, "node%d", node);
    gp_writer_t *writer = gp_writer_open(&(gp_writer_options_t){.folder = folder,
                                                                .run = "forged",
                                                                .host = host,
                                                                .rank = rank,
                                                                .ranks = ranks,
                                                                .simulated = true,
                                                                .machine = (uint64_t)node,
                                                                .limit = UINT64_C(1) << 40});
    gp_writer_add_fact(writer, &(gp_fact_t){.kind = GP_FACT_MACHINE}, xml);
    gp_writer_add_fact(writer, &(gp_fact_t){.kind = GP_FACT_GPU, .key = gpu, .a = gpu, .b = GP_NO},
                       "");
    gp_writer_add_fact(writer, &(gp_fact_t){.kind = GP_FACT_NIC, .key = (uint64_t)nic, .a = gpu},
                       topo->nics[nic].device);
    static const gp_call_t calls[] = {GP_CALL_Irecv, GP_CALL_Isend, GP_CALL_Waitall,
                                      GP_CALL_Barrier};
    for (uint64_t site = 1; site <= GP_COUNT(calls); site++)
        gp_writer_add_fact(
            writer,
            &(gp_fact_t){.kind = GP_FACT_SITE, .key = site, .a = site << 12, .b = calls[site - 1]},
            "none /nowhere/app");
    gp_writer_set_flag(writer, GP_FILE_HAS_STAYS);
    uint64_t ended_ns = 0;
    for (int i = 0; i < receipts; i++) {
        gp_receipt_t receipt = message(rank, i);
        gp_writer_end(writer, gp_writer_begin(writer, &receipt), &receipt);
        ended_ns = gp_max(ended_ns, gp_receipt_end(&receipt));
        if ((i + 1) % (2 * neighbours) == 0 && (late_rank >= 0 || slow_rank >= 0))
            end_step(writer, i / 2 / neighbours, receipt.start_ns + 1, ended_ns);
    }
    gp_writer_close(writer);
}

int main(int argc, char **argv)
{
    char *xml;
    size_t bytes;
    if ((argc != 6 && argc != 8) || gp_topo_load(argv[2], &topo) != GPUPATH_OK || !topo->nic_count)
        gp_die("usage: forge FOLDER MACHINE RANKS RECEIPTS-A-RANK NEIGHBOURS [late|link RANK]; %s",
               gp_cause());
    FILE *to = open_memstream(&xml, &bytes);
    gp_topo_write_hwloc(topo, to);
    fclose(to);
    ranks = (int)strtol(argv[3], NULL, 10);
    neighbours = (int)strtol(argv[5], NULL, 10);
    steps = (int)strtol(argv[4], NULL, 10) / 2 / neighbours;
    if (argc == 8)
        *(strcmp(argv[6], "late") == 0 ? &late_rank : &slow_rank) = (int)strtol(argv[7], NULL, 10);
    for (int rank = 0; rank < ranks; rank++)
        write_rank(argv[1], xml, rank, (int)strtol(argv[4], NULL, 10));
    free(xml);
    gp_topo_destroy(topo);
    return 0;
}
