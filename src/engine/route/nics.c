#include "engine/route/nics.h"

#include "base/hash.h"
#include "base/settings.h"
#include "base/status.h"
#include "engine/core/job.h"
#include "plan/plan.h"
#include "topology/ports.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static struct {
    gp_nic_id_t id;
    bool settled;
    int reservation; /* a socket, or -1 */
} gpus[GP_MAX_GPUS];

static bool is_listed(const char *list, const char *device)
{
    for (const char *at = list; *at; at += *at == ',') {
        if (strcspn(at, ":,") == strlen(device) && strncmp(at, device, strlen(device)) == 0)
            return true;
        at += strcspn(at, ",");
    }
    return false;
}

/* Where UCX_NET_DEVICES names RDMA NICs, as --bind and sites do, only those are for the job. */
static bool *find_usable(const gp_topo_t *topo)
{
    const char *list = getenv("UCX_NET_DEVICES");
    bool *usable = gp_ports_usable(topo);
    bool excludes = list && *list == '^';
    bool names_one = false;
    for (int nic = 0; nic < topo->nic_count && list; nic++)
        names_one |= is_listed(list + excludes, topo->nics[nic].device);
    for (int nic = 0; nic < topo->nic_count; nic++) {
        gp_ports_t ports = gp_ports_read(topo->nics[nic].device);
        if (names_one && !excludes)
            usable[nic] = is_listed(list, topo->nics[nic].device) && !ports.locked;
        usable[nic] &= nic <= UINT8_MAX && ports.up == GP_YES &&
                       !(names_one && excludes && is_listed(list + 1, topo->nics[nic].device));
    }
    return usable;
}

/* Ranks spread over NICs without talking, by taking numbered reservations on them. A reservation is
 * the name of a socket that never listens: it has no file, one process can hold it, and it ends
 * with that process. NICs that are found under different roots are different NICs. */
static bool take_reservation(const char *device, int number, int socket)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    uint64_t machine = gp_hash_text(gp_engine.node.machine, gp_settings_sysroot());
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "gpupath/%016llx/%.60s/%d",
             (unsigned long long)machine, device, number);
    return bind(socket, (struct sockaddr *)&address, sizeof address) == 0;
}

static int choose(const gp_topo_t *topo, int gpu, int socket)
{
    enum { MOST_RESERVATIONS = 1024 };
    bool *usable = find_usable(topo);
    int first = topo->gpus[gpu].nic;
    gp_topo_spread_nics(topo, usable, &gpu, 1, &first);
    int chosen = first;
    for (int turn = 0;
         first != GP_NONE && socket >= 0 && turn < MOST_RESERVATIONS * topo->nic_count; turn++) {
        int nic = (first + turn) % topo->nic_count;
        if (usable[nic] &&
            gp_topo_pcie_class(topo, gpu, gp_device_of_nic(topo, nic)) ==
                gp_topo_pcie_class(topo, gpu, gp_device_of_nic(topo, first)) &&
            take_reservation(topo->nics[nic].device, turn / topo->nic_count, socket)) {
            chosen = nic;
            break;
        }
    }
    free(usable);
    return chosen;
}

bool gp_nics_any_works(const gp_topo_t *topo, int gpu)
{
    bool *usable = gp_ports_usable(topo), any = false;
    for (int nic = 0; nic < topo->nic_count; nic++)
        any |= usable[nic] && gp_ports_read(topo->nics[nic].device).up == GP_YES &&
               (gpu == GP_NONE || gp_topo_pcie_class(topo, gpu, gp_device_of_nic(topo, nic)) <=
                                      gp_plan_gdr_reach(&topo->gpus[gpu], GP_LINK_UNKNOWN));
    free(usable);
    return any;
}

bool gp_nics_is_settled(int gpu)
{
    return gpus[gpu].settled;
}

void gp_nics_settle(gp_topo_t *topo, int gpu, const gp_context_t *context)
{
    gpus[gpu].settled = true;
    gpus[gpu].reservation = topo->nic_count ? socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0) : -1;
    topo->gpus[gpu].rdma = context->rdma.supported ? GP_YES : GP_NO;
    int index = topo->gpus[gpu].nic = choose(topo, gpu, gpus[gpu].reservation);
    if (index == GP_NONE)
        return;
    gp_nic_t *nic = &topo->nics[index];
    nic->rdma =
        gp_peer_memory_is_loaded() || (context->rdma.dma_buf && gp_kernel_has_dma_buf() != GP_NO)
            ? GP_YES
            : GP_NO;
    gpus[gpu].id.number = (uint8_t)index;
    snprintf(gpus[gpu].id.port, sizeof gpus[gpu].id.port, "%s:%d", nic->device,
             gp_ports_read(nic->device).first);
    gp_fact_t chosen = {.kind = GP_FACT_NIC, .key = (uint64_t)index, .a = (uint64_t)gpu};
    gp_writer_add_fact(gp_engine.writer, &chosen, nic->device);
}

gp_nic_id_t gp_nics_id(int gpu)
{
    return gpus[gpu].id;
}

void gp_nics_close(void)
{
    for (size_t gpu = 0; gpu < GP_COUNT(gpus); gpu++)
        if (gpus[gpu].settled && gpus[gpu].reservation >= 0)
            close(gpus[gpu].reservation);
}
