#include "output/machine.h"

#include "output/json.h"
#include "topology/formats/formats.h"

#include <stdlib.h>

gp_subject_t gp_subject_open(const char *file)
{
    gp_subject_t subject = {.file = file};
    if (gp_settings_load(&subject.settings) != GPUPATH_OK ||
        (file ? gp_topo_load(file, &subject.topo) : gp_topo_discover(&subject.topo)) !=
            GPUPATH_OK) {
        gp_log("%s", gp_cause());
        exit(GP_EXIT_USAGE);
    }
    return subject;
}

gp_plan_t gp_subject_plan(const gp_subject_t *subject, int from, int to, bool remote)
{
    gp_plan_request_t request = gp_plan_request(&subject->settings, from, to, GP_USUAL_BYTES);
    request.same_node = !remote;
    request.same_device &= !remote;
    return gp_plan_choose(subject->topo, &request);
}

int gp_topo_gaps(const gp_topo_t *topo, const char *gaps[GP_MOST_GAPS])
{
    int count = 0;
    bool nvlinks_known = true;
    for (int a = 0; a < topo->gpu_count; a++)
        for (int b = 0; b < a; b++)
            nvlinks_known &= gp_topo_nvlinks(topo, a, b) != GP_NONE;
    if (!nvlinks_known && topo->origin != GP_ORIGIN_LIVE)
        gaps[count++] = "The file does not say which GPUs NVLink joins; the output of `nvidia-smi "
                        "topo -m` would.";
    if (topo->origin == GP_ORIGIN_HWLOC && !gp_device_count(topo))
        gaps[count++] = "The file may have been saved without devices; `lstopo --whole-io "
                        "machine.xml` has them.";
    if (topo->origin == GP_ORIGIN_NCCL)
        gaps[count++] = "NCCL's XML has no host bridges, so a pair shown as NODE may be PHB.";
    if (topo->origin == GP_ORIGIN_SMI)
        gaps[count++] = "The matrix gives no speeds, addresses or models.";
    return count;
}

const char *gp_plural(int count)
{
    return count == 1 ? "" : "s";
}

void gp_topo_headline(const gp_topo_t *topo, char *text, size_t room)
{
    snprintf(text, room, "%d GPU%s, %d RDMA NIC%s", topo->gpu_count, gp_plural(topo->gpu_count),
             topo->nic_count, gp_plural(topo->nic_count));
    /* The other sources leave out nodes that have no device. */
    if (topo->numa_count && topo->origin <= GP_ORIGIN_HWLOC)
        gp_text_append(text, room, ", %d NUMA node%s", topo->numa_count,
                       gp_plural(topo->numa_count));
    if (topo->simulated)
        gp_text_append(text, room, " (simulated)");
}
