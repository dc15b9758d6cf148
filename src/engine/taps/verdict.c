#include "engine/taps/verdict.h"

#include "base/hash.h"
#include "base/status.h"
#include "engine/core/job.h"
#include "engine/route/route.h"

#include <stdlib.h>

/* What one set of lanes comes to. */
typedef struct evidence {
    uint16_t key;   /* of its fact */
    gp_link_t link; /* a NIC, if the set has just one and the machine has it */
    bool tcp_beside_rdma, for_the_cpu;
} evidence_t;

static gp_map_t known;

/* "rc_mlx5/mlx5_0:1" is on mlx5_0. */
static gp_link_t link_of(const gp_lane_t *lane, uint8_t gpu)
{
    const char *port = strchr(lane->name, '/') + 1;
    char *device = gp_text_format("%.*s", (int)strcspn(port, ":"), port);
    gp_link_t link = gp_route_nic_named(device, gpu);
    free(device);
    return link;
}

static evidence_t *enter(const gp_lane_t *const *lanes, uint8_t gpu)
{
    evidence_t *evidence = gp_alloc(sizeof *evidence);
    char text[GP_MOST_LANES * 48] = "";
    int nics = 0;
    for (int i = 0; i < GP_MOST_LANES && lanes[i]; i++) {
        gp_text_append(text, sizeof text, "%s%s", i ? GP_EVIDENCE_SEPARATOR : "", lanes[i]->name);
        gp_link_t link = lanes[i]->kind == GP_LANE_NIC ? link_of(lanes[i], gpu) : (gp_link_t){0};
        if (lanes[i]->kind == GP_LANE_NIC)
            evidence->link =
                !nics++ || !memcmp(&link, &evidence->link, sizeof link) ? link : (gp_link_t){0};
        evidence->tcp_beside_rdma |= lanes[i]->kind == GP_LANE_TCP && gp_route_has_nic(GP_NO_GPU);
        evidence->for_the_cpu |= lanes[i]->above_transports;
    }
    if (known.count + 1 < GP_EVIDENCE_KEYS) {
        evidence->key = (uint16_t)(known.count + 1);
        gp_writer_add_fact(gp_engine.writer,
                           &(gp_fact_t){.kind = GP_FACT_EVIDENCE, .key = evidence->key}, text);
    }
    return evidence;
}

static const evidence_t *evidence_of(const gp_sighting_t *seen, uint8_t gpu)
{
    static const evidence_t none;
    if (!seen->lanes[0])
        return &none;
    gp_key_t key = gp_key((uintptr_t)seen->lanes[0], 0);
    for (int i = 1; i < GP_MOST_LANES && seen->lanes[i]; i++)
        key.b = gp_hash_pair(key.b, (uintptr_t)seen->lanes[i]);
    evidence_t *evidence = gp_map_get(&known, key);
    if (!evidence) {
        evidence = enter(seen->lanes, gpu);
        gp_map_put(&known, key, evidence);
    }
    return evidence;
}

static gp_reason_t why_staged(const gp_sighting_t *seen, const evidence_t *evidence, bool strided,
                              const gp_receipt_t *receipt)
{
    enum { FEWEST_BLOCKS = 16, LARGEST_BLOCK = 4 << 10 };
    if (strided && seen->copies >= FEWEST_BLOCKS && receipt->bytes / seen->copies <= LARGEST_BLOCK)
        return GP_REASON_MPI_BY_BLOCK;
    bool reduces = receipt->call >= GP_CALL_Reduce && receipt->call <= GP_CALL_Exscan_init;
    return reduces && evidence->for_the_cpu && receipt->bytes >= GP_SMALLEST_WORTH_DIRECT
               ? GP_REASON_MPI_CPU_REDUCTION
               : GP_REASON_MPI_STAGED;
}

static void set_way(gp_receipt_t *receipt, gp_path_t path, gp_reason_t reason)
{
    receipt->path = path;
    receipt->reason = reason;
}

/* A message has a path only if all its bytes were seen. A collective has the slowest that was. */
void gp_verdict_give(const gp_sighting_t *seen, bool strided, gp_receipt_t *receipt)
{
    const evidence_t *evidence = evidence_of(seen, receipt->gpu);
    const bool collective = receipt->op == GP_OP_COLLECTIVE;
    const bool whole = gp_sighting_bytes(seen) >= (collective ? 1 : receipt->bytes);
    if (!receipt->bytes)
        set_way(receipt, GP_PATH_HOST, GP_REASON_EMPTY);
    else if (whole && seen->through_host)
        set_way(receipt, GP_PATH_STAGED, why_staged(seen, evidence, strided, receipt));
    else if (!gp_memory_on_gpu(receipt->memory))
        set_way(receipt, GP_PATH_HOST, GP_REASON_HOST_BUFFER);
    else if (whole && seen->by_nic)
        set_way(receipt, GP_PATH_GDR, GP_REASON_MPI_GDR);
    else if (whole && seen->by_ipc)
        set_way(receipt, GP_PATH_PEER, seen->aside ? GP_REASON_MPI_IPC_ASIDE : GP_REASON_MPI_IPC);
    else if (whole && !collective)
        set_way(receipt, GP_PATH_PEER, GP_REASON_MPI_WITHIN_RANK);
    else
        set_way(receipt, GP_PATH_NONE, GP_REASON_UNOBSERVED);
    receipt->mover = GP_MOVER_MPI;
    receipt->timing = GP_TIMING_INCLUDES_WAIT;
    receipt->evidence = evidence->key;
    receipt->link = evidence->link.class_ && receipt->path && !collective
                        ? evidence->link
                        : gp_link_of_mpi(receipt->path);
    if (evidence->tcp_beside_rdma)
        receipt->flags |= GP_FLAG_TCP;
    if (receipt->path != GP_PATH_PEER && receipt->gpu != GP_NO_GPU &&
        gp_route_has_nic(receipt->gpu))
        receipt->flags |= GP_FLAG_NIC_NEAR;
}

void gp_verdicts_close(void)
{
    gp_map_clear(&known, free);
}
