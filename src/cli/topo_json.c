#include "cli/cli.h"
#include "cli/topo.h"

static json_t *name_of(const gp_topo_t *topo, int device)
{
    return gp_json_text(gp_device_name(topo, device).text);
}

static json_t *bus_id_of(gp_bus_id_t id)
{
    return json_string(gp_bus_id_name(id).text);
}

static json_t *describe_gpu(const gp_topo_t *topo, int index)
{
    const gp_gpu_t *gpu = &topo->gpus[index];
    return json_pack("{so so so so so so so so so}", "name", name_of(topo, index), "uuid",
                     gp_json_text(gpu->uuid), "model", gp_json_text(gpu->model), "bus_id",
                     bus_id_of(gpu->bus_id), "numa", gp_json_index(gp_topo_numa_of(topo, gpu->pci)),
                     "nearest_nic", name_of(topo, gp_device_nearest_nic(topo, index)),
                     "nvswitch_links", gp_json_index(gpu->nvlink_known ? gpu->switch_links : -1),
                     "cpu_nvlinks", gp_json_index(gpu->nvlink_known ? gpu->cpu_links : -1),
                     "nvlink_gb_per_s", gp_json_rate(gpu->nvlink_gb_per_s));
}

static json_t *describe_nic(const gp_topo_t *topo, int index)
{
    const gp_nic_t *nic = &topo->nics[index];
    return json_pack("{so so so so}", "name", name_of(topo, topo->gpu_count + index), "device",
                     gp_json_text(nic->device), "bus_id", bus_id_of(topo->pci[nic->pci].bus_id),
                     "numa", gp_json_index(topo->pci[nic->pci].numa));
}

static json_t *describe_numa(const gp_topo_t *topo, int index)
{
    const gp_numa_t *numa = &topo->numa[index];
    return json_pack("{si ss so}", "index", numa->index, "cpus", numa->cpus, "memory_bytes",
                     gp_json_index(numa->bytes ? (long long)numa->bytes : -1));
}

static json_t *describe_pci(const gp_topo_t *topo, int index)
{
    static const char *const kinds[] = {"host_bridge", "bridge", "gpu", "nic", "nvswitch"};
    const gp_pci_t *pci = &topo->pci[index];
    return json_pack("{ss so so so so so}", "kind", kinds[pci->kind], "bus_id",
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

static json_t *describe_links(const gp_topo_t *topo)
{
    json_t *links = json_array();
    for (int a = 0; a < gp_device_count(topo); a++) {
        for (int b = a + 1; b < gp_device_count(topo); b++) {
            gp_link_t pcie = {
                gp_topo_pcie_class(topo, gp_device_pci(topo, a), gp_device_pci(topo, b)), 0};
            json_array_append_new(
                links,
                json_pack("{so so so so}", "a", name_of(topo, a), "b", name_of(topo, b), "class",
                          gp_json_text(gp_link_name(gp_device_link(topo, a, b)).text), "pcie_class",
                          gp_json_text(gp_link_name(pcie).text)));
        }
    }
    return links;
}

void gp_topo_print_json(const gp_topo_t *topo)
{
    gp_json_print(json_pack("{si sb so so so so so so}", "schema", GP_SCHEMA, "simulated",
                            topo->simulated, "nvml_problem", gp_json_text(topo->nvml_problem),
                            "gpus", describe_each(topo, topo->gpu_count, describe_gpu), "nics",
                            describe_each(topo, topo->nic_count, describe_nic), "links",
                            describe_links(topo), "numa_nodes",
                            describe_each(topo, topo->numa_count, describe_numa), "pcie",
                            describe_each(topo, topo->pci_count, describe_pci)),
                  false);
}
