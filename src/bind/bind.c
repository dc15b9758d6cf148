/* Gathers what the job was granted, and puts this rank's share into effect. */
#include "bind/bind.h"

#include "base/status.h"
#include "cuda/device_probe.h"
#include "topology/machine.h"
#include "topology/ports.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define VISIBLE "CUDA_VISIBLE_DEVICES"

typedef struct binder {
    hwloc_topology_t machine;
    gp_topo_t *topo;
    gp_launch_t launch;
    gp_grant_t grant;
    int gpus[GP_MAX_GPUS];
    char names[GP_MAX_GPUS][GP_NAME_BYTES]; /* as CUDA_VISIBLE_DEVICES has them, by ordinal */
    char said[1200];
} binder_t;

#define SAY(binder, ...) gp_text_append((binder)->said, sizeof(binder)->said, __VA_ARGS__)

/* The driver is asked, since only it knows its own order and how it reads the variable. */
static void find_gpus(binder_t *binder)
{
    const char *visible = getenv(VISIBLE);
    int listed = 0;
    for (const char *at = visible; at && *at && listed < GP_MAX_GPUS; at += *at == ',') {
        size_t length = strcspn(at, ",");
        snprintf(binder->names[listed++], GP_NAME_BYTES, "%.*s", (int)gp_min(length, GP_NAME_BYTES),
                 at);
        at += length;
    }
    gp_device_probe_t probe;
    gp_device_probe_take(&probe, NULL);
    binder->grant.gpus = binder->gpus;
    binder->grant.gpu_count = probe.count;
    for (int i = 0; i < probe.count; i++) {
        binder->gpus[i] = gp_topo_find_gpu(binder->topo, probe.gpus[i].bus_id);
        if (i >= listed)
            snprintf(binder->names[i], GP_NAME_BYTES, "%d", i);
    }
    /* A process is shown only its first MIG slice, so where the others are is unknown. */
    if (probe.count && listed > probe.count && strncmp(binder->names[0], "MIG-", 4) == 0) {
        binder->grant.gpu_count = listed;
        for (int i = 0; i < listed; i++)
            binder->gpus[i] = GP_NONE;
    }
    if (!probe.count)
        SAY(binder, "no GPU (%s)", *probe.problem ? probe.problem : "CUDA shows none");
}

static gp_cpus_t *find_cores(binder_t *binder)
{
    gp_cpus_t granted = gp_machine_cpus(hwloc_topology_get_allowed_cpuset(binder->machine));
    gp_cpus_keep(&granted, &binder->launch.cpus);
    int depth = hwloc_get_type_or_below_depth(binder->machine, HWLOC_OBJ_CORE);
    gp_cpus_t *cores = gp_alloc(hwloc_get_nbobjs_by_depth(binder->machine, depth) * sizeof *cores);
    for (hwloc_obj_t core = NULL;
         (core = hwloc_get_next_obj_by_depth(binder->machine, depth, core));) {
        gp_cpus_t *cpus = &cores[binder->grant.core_count];
        *cpus = gp_machine_cpus(core->cpuset);
        gp_cpus_keep(cpus, &granted);
        binder->grant.core_count += !gp_cpus_empty(cpus);
    }
    return cores;
}

/* With its peers' GPUs unknown, a rank takes its own GPU's part, as if every GPU had one rank. */
static gp_share_t choose_for_own_gpu(gp_grant_t grant, int gpu)
{
    int all[GP_MAX_GPUS];
    for (int i = 0; i < grant.topo->gpu_count; i++)
        all[i] = i;
    grant.gpus = all;
    grant.ranks = grant.gpu_count = grant.topo->gpu_count;
    return gp_share_choose(&grant, gpu);
}

static gp_share_t choose(binder_t *binder)
{
    const gp_launch_t *launch = &binder->launch;
    gp_grant_t *grant = &binder->grant;
    gp_cpus_t *cores = find_cores(binder);
    bool *usable = gp_ports_usable(binder->topo);
    grant->cores = cores;
    grant->nic_usable = usable;
    grant->ranks = launch->ranks;
    grant->cores_are_common = launch->sharing == GP_CPUS_COMMON || launch->ranks == 1;
    gp_share_t share = gp_share_choose(grant, launch->rank);
    if (launch->own_gpus && share.gpu != GP_NONE) {
        gp_share_t own = choose_for_own_gpu(*grant, share.gpu);
        share.nic = own.nic;
        share.cpus = own.cpus;
    }
    if (launch->sharing == GP_CPUS_OWN) {
        gp_grant_t alone = *grant;
        alone.gpus = &share.gpu;
        alone.ranks = alone.gpu_count = 1;
        share.cpus = gp_share_choose(&alone, 0).cpus;
    }
    free(usable);
    free(cores);
    return share;
}

/* The others stay visible behind it: CUDA IPC cannot open a buffer on a GPU that is hidden. */
static void take_gpu(binder_t *binder, const gp_share_t *share)
{
    int count = binder->grant.gpu_count;
    char list[GP_MAX_GPUS * GP_NAME_BYTES] = "";
    if (share->ordinal == GP_NONE)
        return;
    if (share->gpu == GP_NONE)
        SAY(binder, "GPU %s", binder->names[share->ordinal]);
    else
        SAY(binder, "GPU%d (%s)", share->gpu,
            gp_bus_id_name(binder->topo->gpus[share->gpu].at.bus_id).text);
    SAY(binder, " as CUDA device %d", binder->grant.by_rank ? share->ordinal : 0);
    for (int i = 0; i < count; i++)
        gp_text_append(list, sizeof list, "%s%s", i ? "," : "",
                       binder->names[(share->ordinal + i) % count]);
    if (!binder->grant.by_rank)
        setenv(VISIBLE, list, 1);
}

static bool is_far(const binder_t *binder, const gp_share_t *share)
{
    const gp_cpus_t *near = share->gpu == GP_NONE ? NULL : &binder->topo->gpus[share->gpu].cpus;
    return near && !gp_cpus_empty(near) && !gp_cpus_meet(&share->cpus, near);
}

/* As the program loads, OpenMP may pin its first thread, and plan where the others will go. */
static bool openmp_has_bound(void)
{
    const char *policy = getenv("OMP_PROC_BIND");
    return policy ? strcasecmp(policy, "false") != 0
                  : getenv("OMP_PLACES") || getenv("GOMP_CPU_AFFINITY");
}

static void take_cores(binder_t *binder, const gp_share_t *share)
{
    hwloc_bitmap_t set = hwloc_bitmap_alloc();
    gp_cpus_text_t list = gp_cpus_list(&share->cpus);
    if (!*list.text)
        SAY(binder, ", CPUs unchanged (hwloc knows none of those granted)");
    else if (!set || hwloc_bitmap_list_sscanf(set, list.text) != 0 ||
             hwloc_set_cpubind(binder->machine, set, HWLOC_CPUBIND_PROCESS) != 0)
        SAY(binder, ", CPUs unchanged (binding to %.100s: %s)", list.text, strerror(errno));
    else
        SAY(binder, ", CPUs %.300s%s", list.text,
            is_far(binder, share) ? " (none nearer was free in the grant)" : "");
    hwloc_bitmap_free(set);
}

/* Preferred and not strict: when that node is full, a far page is better than a killed job. */
static void take_memory(binder_t *binder, const gp_share_t *share)
{
    int numa = share->gpu == GP_NONE ? GP_NONE : binder->topo->gpus[share->gpu].at.numa;
    hwloc_obj_t node = numa == GP_NONE
                           ? NULL
                           : hwloc_get_numanode_obj_by_os_index(binder->machine, (unsigned)numa);
    if (!node || is_far(binder, share)) /* then the cores' own memory is better */
        return;
    if (!hwloc_bitmap_isset(hwloc_topology_get_allowed_nodeset(binder->machine), (unsigned)numa))
        SAY(binder, ", memory unchanged (NUMA %d was not granted)", numa);
    else if (hwloc_set_membind(binder->machine, node->nodeset, HWLOC_MEMBIND_BIND,
                               HWLOC_MEMBIND_BYNODESET | HWLOC_MEMBIND_THREAD) != 0)
        SAY(binder, ", memory unchanged (binding to NUMA %d: %s)", numa, strerror(errno));
    else
        SAY(binder, ", memory on NUMA %d", numa);
}

static void take_nic(binder_t *binder, const gp_share_t *share)
{
    const gp_topo_t *topo = binder->topo;
    const char *given = getenv("UCX_NET_DEVICES");
    if (share->nic == GP_NONE) {
        SAY(binder, ", %s",
            !topo->nic_count ? "no RDMA NIC"
                             : "no NIC chosen (none is up, placed and open to this process)");
    } else if (given && *given && strcmp(given, "all") != 0) {
        SAY(binder, ", NIC left to UCX_NET_DEVICES=%.100s (the nearest is %s)", given,
            topo->nics[share->nic].device);
    } else {
        char port[GP_NAME_BYTES + 16];
        const char *device = topo->nics[share->nic].device;
        gp_link_t link = gp_topo_link(topo, share->gpu, gp_device_of_nic(topo, share->nic));
        snprintf(port, sizeof port, "%s:%d", device, gp_ports_read(device).first);
        setenv("UCX_NET_DEVICES", port, 1);
        SAY(binder, ", NIC%d %s (%s)", share->nic, port, gp_link_name(link).text);
    }
}

static gpupath_status_t bind_on(binder_t *binder, bool leave_cpus)
{
    hwloc_bitmap_t set = hwloc_bitmap_alloc();
    if (!set || hwloc_get_cpubind(binder->machine, set, HWLOC_CPUBIND_THREAD) != 0) {
        gp_log("not bound: cannot read this process's CPUs: %s", strerror(errno));
        hwloc_bitmap_free(set);
        return GPUPATH_OK;
    }
    gp_cpus_t affinity = gp_machine_cpus(set);
    hwloc_bitmap_free(set);
    gpupath_status_t status = gp_launch_read(&affinity, &binder->launch);
    if (status != GPUPATH_OK)
        return status;
    /* hwloc only pretends to bind on a machine that it has read from a file. */
    bool real = hwloc_topology_is_thissystem(binder->machine);
    if (!real) {
        binder->launch.cpus = affinity;
        binder->launch.sharing = GP_CPUS_COMMON;
    }
    if (leave_cpus)
        binder->launch.sharing = GP_CPUS_OWN;
    find_gpus(binder);
    gp_share_t share = choose(binder);
    take_gpu(binder, &share);
    if (leave_cpus) {
        SAY(binder, ", CPUs left to OpenMP (`gpupath run --bind` comes before it)");
    } else {
        take_cores(binder, &share);
        take_memory(binder, &share);
    }
    take_nic(binder, &share);
    if (binder->launch.own_gpus && binder->grant.gpu_count < binder->topo->gpu_count)
        SAY(binder, ". Slurm hides the other ranks' GPUs, which rules out peer copy: ask for "
                    "--gpus-per-node, not per task");
    gp_log("local rank %d of %d%s: %s", binder->launch.rank, binder->launch.ranks,
           binder->topo->simulated ? " (simulated)"
           : real                  ? ""
                                   : " (on hwloc's XML, so CPUs are not really bound)",
           binder->said);
    return GPUPATH_OK;
}

gpupath_status_t gp_bind(gp_bind_mode_t mode, bool in_program)
{
    if (mode == GP_BIND_OFF)
        return GPUPATH_OK;
    setenv("GPUPATH_BIND", GP_BIND_DONE, 1);
    if (gp_device_probe_is_too_late()) {
        gp_log("not bound: the program started CUDA before MPI_Init; use `gpupath run --bind`");
        return GPUPATH_OK;
    }
    binder_t *binder = gp_alloc(sizeof *binder);
    gpupath_status_t status = GPUPATH_OK;
    if (gp_topo_discover(&binder->topo) != GPUPATH_OK ||
        gp_machine_load(false, &binder->machine) != GPUPATH_OK) {
        gp_log("not bound: %s", gp_cause());
    } else {
        binder->grant = (gp_grant_t){.topo = binder->topo, .by_rank = mode == GP_BIND_BY_RANK};
        status = bind_on(binder, in_program && openmp_has_bound());
        hwloc_topology_destroy(binder->machine);
    }
    gp_topo_destroy(binder->topo);
    free(binder);
    return status;
}
