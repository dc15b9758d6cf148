#include "output/json.h"
#include "output/topo.h"
#include "plan/estimate.h"
#include "topology/formats/formats.h"

static json_t *name_of(const gp_topo_t *topo, int device)
{
    return gp_json_text(gp_device_name(topo, device).text);
}

static json_t *bus_id_of(gp_bus_id_t id)
{
    return gp_json_text(gp_bus_id_name(id).text);
}

static json_t *unless_zero(long long number)
{
    return gp_json_index(number ? number : -1);
}

static json_t *describe_gpu(const gp_topo_t *topo, int index)
{
    const gp_gpu_t *gpu = &topo->gpus[index];
    /* A matrix does not say where the links go. */
    bool ends_known = gpu->nvlink_known && topo->origin != GP_ORIGIN_SMI;
    return json_pack(
        "{so so so so so so so so so so sb so so so so so}", "name", name_of(topo, index), "uuid",
        gp_json_text(gpu->uuid), "model", gp_json_text(gpu->model), "bus_id",
        bus_id_of(gpu->at.bus_id), "numa", gp_json_index(gpu->at.numa), "cpus",
        gp_json_text(gp_cpus_list(&gpu->cpus).text), "nearest_nic",
        name_of(topo, gp_device_of_nic(topo, topo->gpus[index].nic)), "device_id",
        unless_zero(gpu->device_id), "sm", unless_zero(gpu->capability), "gpudirect_rdma",
        gp_json_answer(gpu->rdma), "nvlinks_known", gpu->nvlink_known, "nvswitch_links",
        gp_json_index(ends_known || gpu->switch_links ? gpu->switch_links : -1), "cpu_nvlinks",
        gp_json_index(ends_known || gpu->cpu_links ? gpu->cpu_links : -1), "nvlink_gb_per_s",
        gp_json_rate(gpu->nvlink_gb_per_s), "c2c_gb_per_s", gp_json_rate(gpu->c2c_gb_per_s),
        "own_numa_node", gp_json_answer(gpu->own_numa ? GP_YES : GP_UNKNOWN));
}

static json_t *describe_nic(const gp_topo_t *topo, int index)
{
    const gp_nic_t *nic = &topo->nics[index];
    return json_pack("{so so so so so so}", "name", name_of(topo, gp_device_of_nic(topo, index)),
                     "device", gp_json_text(nic->device), "bus_id", bus_id_of(nic->at.bus_id),
                     "numa", gp_json_index(nic->at.numa), "gb_per_s", gp_json_rate(nic->gb_per_s),
                     "gpudirect_rdma", gp_json_answer(nic->rdma));
}

static json_t *describe_numa(const gp_topo_t *topo, int index)
{
    const gp_numa_t *numa = &topo->numa[index];
    bool unknown = topo->origin == GP_ORIGIN_NCCL && gp_cpus_empty(&numa->cpus);
    return json_pack("{si so so so}", "index", numa->index, "socket", gp_json_index(numa->socket),
                     "cpus", unknown ? json_null() : json_string(gp_cpus_list(&numa->cpus).text),
                     "memory_bytes", unless_zero((long long)numa->bytes));
}

static json_t *describe_pci(const gp_topo_t *topo, int index)
{
    const gp_pci_t *pci = &topo->pci[index];
    return json_pack("{ss so so so so so}", "kind", gp_pci_kind_names[pci->kind], "bus_id",
                     bus_id_of(pci->bus_id), "parent", gp_json_index(pci->parent), "name",
                     name_of(topo, gp_device_at(topo, index)), "numa", gp_json_index(pci->numa),
                     "gb_per_s", gp_json_rate(pci->gb_per_s));
}

static json_t *describe_each(const gp_topo_t *topo, int count,
                             json_t *(*describe)(const gp_topo_t *, int))
{
    json_t *list = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(list, describe(topo, i));
    return list;
}

static json_t *describe_link(const gp_subject_t *subject, int a, int b)
{
    const gp_topo_t *topo = subject->topo;
    gp_link_t pcie = {gp_topo_pcie_class(topo, a, b), 0};
    bool gpus = b < topo->gpu_count;
    return json_pack(
        "{so so so so so so so so}", "a", name_of(topo, a), "b", name_of(topo, b), "class",
        gp_json_text(gp_link_name(gp_topo_link(topo, a, b)).text), "pcie_class",
        gp_json_text(gp_link_name(pcie).text), "nvlinks",
        gp_json_index(gpus ? gp_topo_nvlinks(topo, a, b) : 0), "gb_per_s",
        gp_json_rate(gp_estimate_peak(topo, a, b)), "peer_access",
        gp_json_answer(gpus ? gp_topo_peer_access(topo, a, b) : GP_UNKNOWN), "path",
        gp_json_text(gpus ? gp_path_name(gp_subject_plan(subject, a, b, false).path) : NULL));
}

json_t *gp_topo_to_json(const gp_subject_t *subject)
{
    const gp_topo_t *topo = subject->topo;
    json_t *links = json_array();
    for (int a = 0; a < gp_device_count(topo); a++)
        for (int b = a + 1; b < gp_device_count(topo); b++)
            json_array_append_new(links, describe_link(subject, a, b));
    return json_pack("{si sb ss so so so so so so so so}", "schema", GP_TOPO_SCHEMA, "simulated",
                     topo->simulated, "origin", gp_origin_names[topo->origin], "nvml_problem",
                     gp_json_text(topo->nvml_problem), "cpu_maker",
                     gp_json_text(gp_cpu_maker_names[topo->cpu_maker]), "cpu_model",
                     unless_zero(topo->cpu_model), "gpus",
                     describe_each(topo, topo->gpu_count, describe_gpu), "nics",
                     describe_each(topo, topo->nic_count, describe_nic), "links", links,
                     "numa_nodes", describe_each(topo, topo->numa_count, describe_numa), "pcie",
                     describe_each(topo, topo->pci_count, describe_pci));
}
