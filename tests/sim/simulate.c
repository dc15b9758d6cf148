/* simulate MACHINE.xml COMMAND...
 *
 * Runs a command on the machine that an hwloc XML file describes. The stand-in libraries beside
 * this program take the place of NVIDIA's, and learn of their GPUs from GPUSIM_MACHINE. */
#include <errno.h>
#include <hwloc.h>
#include <limits.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "machine.h"

static sim_machine_t machine;
static hwloc_obj_t devices[SIM_MAX_GPUS];

static _Noreturn void fail(const char *what, const char *why)
{
    fprintf(stderr, "simulate: %s: %s\n", what, why);
    exit(2);
}

static void add_gpu(hwloc_topology_t topology, hwloc_obj_t device)
{
    const struct hwloc_pcidev_attr_s *pci = &device->attr->pcidev;
    if (machine.count == SIM_MAX_GPUS)
        fail("the machine", "has too many GPUs");
    sim_gpu_t *gpu = &machine.gpus[machine.count];
    int generation = pci->linkspeed > 40                          ? 5
                     : pci->linkspeed > 20 || pci->linkspeed <= 0 ? 4
                                                                  : 3; /* of 16 lanes */
    *gpu = (sim_gpu_t){.capability = 90,
                       .bar1_mib = 131072,
                       .pcie_width = SIM_PCIE_WIDTH,
                       .pcie_generation = generation,
                       .pcie_full_generation = generation};
    devices[machine.count++] = device;
    snprintf(gpu->bus_id, sizeof gpu->bus_id, "%08X:%02X:%02X.%X", pci->domain, pci->bus, pci->dev,
             pci->func);
    snprintf(gpu->uuid, sizeof gpu->uuid, "GPU-51400000-0000-4000-8000-%012x", machine.count);
    snprintf(gpu->model, sizeof gpu->model, "Simulated GPU");
    for (hwloc_obj_t child = device->io_first_child; child; child = child->next_sibling) {
        const char *uuid = hwloc_obj_get_info_by_name(child, "NVIDIAUUID");
        const char *model = hwloc_obj_get_info_by_name(child, "GPUModel");
        if (uuid)
            snprintf(gpu->uuid, sizeof gpu->uuid, "%s", uuid);
        if (model)
            snprintf(gpu->model, sizeof gpu->model, "%s", model);
    }
    gpu->socket = hwloc_bitmap_first(hwloc_get_non_io_ancestor_obj(topology, device)->cpuset);
}

static int gpu_of(hwloc_obj_t object)
{
    for (int i = 0; i < machine.count; i++)
        if (devices[i] == object || devices[i] == object->parent)
            return i;
    return -1;
}

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    return b ? common_divisor(b, a % b) : a;
}

/* hwloc gives MB/s between GPUs, switches and CPUs. One link's rate is the machine's NVLinkMBps, or
 * failing that the greatest that divides them all. */
static void add_nvlinks(hwloc_topology_t topology, const struct hwloc_distances_s *matrix)
{
    unsigned n = matrix->nbobjs;
    const char *stated = hwloc_obj_get_info_by_name(hwloc_get_root_obj(topology), "NVLinkMBps");
    uint64_t rate = stated ? strtoull(stated, NULL, 10) : 0;
    for (unsigned i = 0; i < n * n && !stated; i++)
        if (i / n != i % n)
            rate = common_divisor(rate, matrix->values[i]);
    machine.link_mb_per_s = (unsigned)rate;

    for (unsigned i = 0; i < n * n && rate; i++) {
        int from = gpu_of(matrix->objs[i / n]);
        int to = gpu_of(matrix->objs[i % n]);
        if (from < 0 || from == to)
            continue;
        if (to < 0)
            to = matrix->objs[i % n]->type == HWLOC_OBJ_PACKAGE ? SIM_TO_CPU : SIM_TO_SWITCH;
        sim_gpu_t *gpu = &machine.gpus[from];
        for (uint64_t link = 0; link < matrix->values[i] / rate && gpu->links < SIM_MAX_LINKS;
             link++)
            gpu->link_to[gpu->links++] = (signed char)to;
    }
}

static void read_machine(const char *file)
{
    hwloc_topology_t topology;
    hwloc_topology_init(&topology);
    hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_ALL);
    if (hwloc_topology_set_xml(topology, file) != 0 || hwloc_topology_load(topology) != 0)
        fail(file, "not an XML topology that this hwloc can read");
    for (hwloc_obj_t device = NULL; (device = hwloc_get_next_pcidev(topology, device));)
        if (device->attr->pcidev.vendor_id == 0x10de && device->attr->pcidev.class_id >> 8 == 3)
            add_gpu(topology, device);
    struct hwloc_distances_s *matrix;
    unsigned found = 1;
    if (hwloc_distances_get_by_name(topology, "NVLinkBandwidth", &found, &matrix, 0) == 0 &&
        found) {
        add_nvlinks(topology, matrix);
        hwloc_distances_release(topology, matrix);
    }
    hwloc_topology_destroy(topology);
}

static void set_trait(sim_gpu_t *gpu, const char *name, const char *value)
{
#define TRAIT(field)                       \
    {                                      \
#field, offsetof(sim_gpu_t, field) \
    }
    static const struct {
        const char *name;
        size_t offset;
    } traits[] = {
        TRAIT(links_down),      TRAIT(capability), TRAIT(bar1_mib),  TRAIT(pcie_width),
        TRAIT(pcie_generation), TRAIT(mig),        TRAIT(no_rdma),   TRAIT(no_dma_buf),
        TRAIT(no_peer_access),  TRAIT(forbidden),  TRAIT(c2c_links), TRAIT(write_ordering),
        TRAIT(no_flush),        TRAIT(mps),        TRAIT(slice)};
    int number = (int)strtol(value, NULL, 10);
    if (strcmp(name, "model") == 0) {
        snprintf(gpu->model, sizeof gpu->model, "%s", value);
        return;
    }
    if (strcmp(name, "links_down") == 0)
        gpu->links -= number = number < gpu->links ? number : gpu->links;
    for (size_t i = 0; i < sizeof traits / sizeof *traits; i++) {
        if (strcmp(name, traits[i].name) == 0) {
            memcpy((char *)gpu + traits[i].offset, &number, sizeof number);
            return;
        }
    }
    fail(name, "GPUSIM_GPUS has no such trait");
}

/* GPUSIM_GPUS is "[GPU:]TRAIT=VALUE,...", for one GPU or for all. */
static void apply_traits(void)
{
    const char *version = getenv("GPUSIM_CUDA_VERSION");
    const char *given = getenv("GPUSIM_GPUS");
    char rules[1024];
    char *rest = rules;
    machine.cuda_version = version ? (int)strtol(version, NULL, 10) : 0;
    snprintf(rules, sizeof rules, "%s", given ? given : "");
    for (char *rule; (rule = strsep(&rest, ",")) && *rule;) {
        char *name = strsep(&rule, "=");
        char *colon = strchr(name, ':');
        for (int gpu = 0; gpu < machine.count; gpu++)
            if (!colon || strtol(name, NULL, 10) == gpu)
                set_trait(&machine.gpus[gpu], colon ? colon + 1 : name, rule ? rule : "1");
    }
}

static void add_to(const char *variable, const char *item, bool first)
{
    const char *before = getenv(variable);
    char *value;
    before = before ? before : "";
    if (asprintf(&value, "%s%s%s", first ? item : before, *before ? ":" : "",
                 first ? before : item) < 0)
        fail(variable, strerror(errno));
    setenv(variable, value, 1);
    free(value);
}

/* mpirun can put its own folder first on the library path, and a program's RPATH comes before both,
 * so on a machine with a real driver the path alone is not enough. */
static void preload_from(const char *folder)
{
    static const char *const libraries[] = {"libcuda.so.1", "libnvidia-ml.so.1", SIM_CUDART,
                                            "libpeermem.so"};
    if (strpbrk(folder, " :"))
        return; /* LD_PRELOAD cannot name it */
    size_t count = sizeof libraries / sizeof *libraries - !getenv("GPUSIM_RDMA");
    for (size_t i = 0; i < count; i++) {
        char path[2 * PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", folder, libraries[i]);
        add_to("LD_PRELOAD", path, false); /* a sanitizer must stay first */
    }
}

int main(int argc, char **argv)
{
    char file[PATH_MAX];
    char here[PATH_MAX];
    if (argc < 3)
        fail("usage", "simulate MACHINE.xml COMMAND [ARGUMENT...]");
    if (!realpath(argv[1], file))
        fail(argv[1], strerror(errno));
    if (!realpath("/proc/self/exe", here))
        fail("/proc/self/exe", strerror(errno));
    read_machine(file);
    apply_traits();
    sim_machine_export(&machine);
    setenv("HWLOC_XMLFILE", file, 1);

    *strrchr(here, '/') = '\0';
    add_to("LD_LIBRARY_PATH", here, true);
    preload_from(here);
    *strrchr(here, '/') = '\0';
    *strrchr(here, '/') = '\0';
    add_to("PATH", here, true); /* the top of the build tree, for `gpupath` */

    /* The simulated machine has more cores than the real one may. */
    static const char *const defaults[][2] = {
        {"OMPI_MCA_mpi_yield_when_idle", "1"},
        {"OMPI_MCA_hwloc_base_binding_policy", "none"},
        {"OMPI_MCA_rmaps_base_oversubscribe", "1"},
        {"PRTE_MCA_hwloc_default_binding_policy", "none"},
        {"PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"},
        {"OMPI_MCA_btl_tcp_if_include", "lo"}, /* and none of its NICs */
        /* UCX's usual hooks rewrite a function's first instructions, and know only NVIDIA's. */
        {"UCX_MEM_CUDA_HOOK_MODE", "reloc"},
        /* Most tests must show that MPI never touches device memory. Those that want otherwise set
         * these two. */
        {"OMPI_MCA_opal_cuda_support", "0"},
        {"OMPI_MCA_accelerator", "null"},
    };
    for (size_t i = 0; i < sizeof defaults / sizeof *defaults; i++)
        setenv(defaults[i][0], defaults[i][1], 0);

    execvp(argv[2], argv + 2);
    fail(argv[2], strerror(errno));
}
