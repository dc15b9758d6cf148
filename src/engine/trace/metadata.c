#include "engine/trace/metadata.h"

#include "base/hash.h"
#include "base/status.h"
#include "base/traps.h"
#include "cuda/nvml.h"
#include "engine/core/job.h"
#include "topology/export/export.h"

#include <limits.h>
#include <locale.h>
#include <sched.h>
#include <stdlib.h>

/* The GPUs whose NVLink counters were read when this rank began to use them. */
static gp_nvml_t nvml;
static bool nvml_open;
static gp_nvml_device_t counted[GP_MAX_GPUS];

void gp_metadata_machine(const gp_topo_t *topo)
{
    GP_HOLD_TRAPS;
    char *xml = NULL;
    size_t bytes;
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0); /* the program's may have commas */
    FILE *to = plain ? open_memstream(&xml, &bytes) : NULL;
    if (to) {
        locale_t before = uselocale(plain);
        gp_topo_write_hwloc(topo, to);
        uselocale(before);
        if (fclose(to) == 0)
            gp_writer_add_fact(gp_engine.writer, &(gp_fact_t){.kind = GP_FACT_MACHINE}, xml);
    }
    if (plain)
        freelocale(plain);
    free(xml);
}

static void read_counters(uint8_t gpu)
{
    gp_nvml_field_t fields[] = {{.id = GP_NVML_FIELD_KIB_SENT, .scope = UINT_MAX},
                                {.id = GP_NVML_FIELD_KIB_RECEIVED, .scope = UINT_MAX}};
    if (nvml.fields(counted[gpu], GP_COUNT(fields), fields) != GP_NVML_SUCCESS ||
        fields[0].result != GP_NVML_SUCCESS || fields[1].result != GP_NVML_SUCCESS) {
        counted[gpu] = NULL;
        return;
    }
    gp_fact_t reading = {
        .kind = GP_FACT_NVLINK, .key = gpu, .a = fields[0].value.wide, .b = fields[1].value.wide};
    gp_writer_add_fact(gp_engine.writer, &reading, "");
}

static void start_counting(const gp_topo_t *topo, uint8_t gpu)
{
    bool linked = false;
    for (int other = 0; other < topo->gpu_count; other++)
        linked |= other != gpu && gp_topo_nvlinks(topo, gpu, other) > 0;
    if (!linked || counted[gpu] || !gp_writer_has_file(gp_engine.writer))
        return;
    nvml_open = nvml_open || gp_nvml_open(&nvml) == GPUPATH_OK;
    gp_nvml_gpu_t gpus[GP_MAX_GPUS];
    for (size_t i = nvml_open ? gp_nvml_list(&nvml, gpus, GP_MAX_GPUS) : 0; i-- > 0;)
        if (gpus[i].bus_id == topo->gpus[gpu].at.bus_id)
            counted[gpu] = gpus[i].device;
    if (counted[gpu])
        read_counters(gpu);
}

void gp_metadata_gpu(const gp_topo_t *topo, uint8_t gpu, const gp_gpu_id_t *id, gp_answer_t mps)
{
    uint64_t uuid[2];
    gp_cpus_t allowed = {0};
    memcpy(uuid, &id->uuid, sizeof uuid);
    gp_fact_t use = {
        .kind = GP_FACT_GPU, .key = gpu, .a = gp_hash_pair(uuid[0], uuid[1]), .b = mps};
    const gp_fact_t *known = gp_facts_find(gp_writer_facts(gp_engine.writer), GP_FACT_GPU, gpu);
    if (known && known->a == use.a)
        return;
    sched_getaffinity(0, sizeof allowed, (cpu_set_t *)(void *)&allowed);
    gp_writer_add_fact(gp_engine.writer, &use, gp_cpus_list(&allowed).text);
    gp_writer_set_flag(gp_engine.writer, GP_FILE_USES_CUDA);
    if (gpu != GP_NO_GPU)
        start_counting(topo, gpu);
}

/* Having been initialised says too little: a CUDA-aware MPI does that for any program. */
void gp_metadata_cuda(void)
{
    CUcontext current;
    if (gp_cu.loaded && gp_cu.context_current(&current) == CUDA_SUCCESS && current)
        gp_writer_set_flag(gp_engine.writer, GP_FILE_USES_CUDA);
}

void gp_metadata_close(void)
{
    for (size_t gpu = 0; gpu < GP_COUNT(counted); gpu++)
        if (counted[gpu])
            read_counters((uint8_t)gpu);
    if (nvml_open)
        nvml.shutdown();
}
