/* The GPUs: whether they can be seen, and what they can do. */
#include "doctor/checks.h"
#include "plan/plan.h"
#include "topology/cards.h"

#include <stdlib.h>

static int ordinal_of(const gp_patient_t *patient, int gpu)
{
    for (int i = 0; i < patient->probe.count; i++)
        if (patient->probe.gpus[i].bus_id == patient->topo->gpus[gpu].at.bus_id)
            return i;
    return GP_NONE;
}

void gp_check_gpus(const gp_patient_t *patient, gp_finding_t *finding)
{
    const gp_topo_t *topo = patient->topo;
    const gp_device_probe_t *probe = &patient->probe;
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    gp_names_t by_variable = {0};
    gp_names_t by_system = {0};
    if (!topo->gpu_count && !probe->count) {
        finding->blocks = true;
        gp_report(finding, GP_VERDICT_PROBLEM,
                  patient->live ? "run this on a GPU node, inside a job that was granted GPUs"
                                : "if the machine has some, save it with its devices: lstopo "
                                  "--whole-io machine.xml",
                  "%s", patient->live ? "there is no NVIDIA GPU" : "the file lists no NVIDIA GPU");
        return;
    }
    if (patient->live &&
        (!probe->loaded || (probe->error && probe->error != GP_DEVICE_PROBE_NO_DEVICE))) {
        gp_report(finding, GP_VERDICT_UNKNOWN, NULL,
                  "%d on the bus, but the driver cannot say which it would show", topo->gpu_count);
        return;
    }
    for (int gpu = 0; gpu < topo->gpu_count && patient->live; gpu++)
        if (ordinal_of(patient, gpu) == GP_NONE)
            gp_names_add(visible && (patient->health[gpu].readable || *topo->nvml_problem)
                             ? &by_variable
                             : &by_system,
                         "GPU%d", gpu);
    finding->blocks = patient->live && !probe->count;
    gp_verdict_t verdict = finding->blocks ? GP_VERDICT_PROBLEM : GP_VERDICT_WARNING;
    if (by_variable.count)
        gp_report(
            finding, verdict,
            "peer copy can fail where a rank does not see its peers' GPUs: list them all, and let "
            "`gpupath run --bind` choose",
            "CUDA_VISIBLE_DEVICES=%.80s hides %s", visible, by_variable.text);
    if (by_system.count)
        gp_report(finding, verdict,
                  "if other ranks of the job use those, ask for GPUs by node (--gpus-per-node), "
                  "not by task",
                  "the scheduler or container hides %s", by_system.text);
    gp_report_well(finding, "%d%s", topo->gpu_count,
                   patient->live ? ", and CUDA shows each" : " in the file");
}

void gp_check_mig(const gp_patient_t *patient, gp_finding_t *finding)
{
    gp_names_t sliced = {0};
    int known = 0;
    for (int gpu = 0; gpu < patient->topo->gpu_count; gpu++) {
        known += patient->health[gpu].mig != GP_UNKNOWN;
        if (patient->health[gpu].mig == GP_YES)
            gp_names_add(&sliced, "GPU%d", gpu);
    }
    finding->blocks = sliced.count && sliced.count == known;
    if (sliced.count)
        gp_report(finding, GP_VERDICT_WARNING,
                  "use whole GPUs; an administrator turns MIG off with `nvidia-smi -mig 0`",
                  "MIG is on for %s, and slices have no peer access", sliced.text);
    else if (!known)
        gp_report(finding, GP_VERDICT_UNKNOWN, NULL, "NVML does not say");
    gp_report_well(finding, "off");
}

gp_plan_request_t gp_doctor_request(const gp_patient_t *patient, int from, int to, bool same_node)
{
    gp_plan_request_t request = gp_plan_request_between(
        patient->settings, (gp_plan_end_t){GP_MEMORY_DEVICE, from},
        (gp_plan_end_t){GP_MEMORY_DEVICE, to}, same_node, UINT64_C(1) << 30);
    request.preferred = GP_PATH_NONE;
    return request;
}

/* Pairs that lack peer copy for one cause. */
typedef struct group {
    gp_names_t names;
    gp_plan_request_t farthest; /* a reach that serves this pair serves them all */
    gp_link_class_t class_;
} group_t;

typedef struct pairs {
    int all, unsure;
    group_t broken, geforce, refused, far;
} pairs_t;

static void sort_pair(const gp_patient_t *patient, int a, int b, pairs_t *pairs)
{
    const gp_topo_t *topo = patient->topo;
    gp_plan_request_t request = gp_doctor_request(patient, a, b, true);
    gp_plan_t plan = gp_plan_choose(topo, &request);
    gp_reason_t reason = plan.reasons[GP_PATH_PEER];
    bool geforce = gp_card_is_geforce(&topo->gpus[a]) || gp_card_is_geforce(&topo->gpus[b]);
    bool nvlink = plan.link.class_ == GP_LINK_NVLINK;
    group_t *group = NULL;
    pairs->all++;
    if (reason == GP_REASON_NO_PEER_ACCESS)
        group = nvlink ? &pairs->broken : geforce ? &pairs->geforce : &pairs->refused;
    else if (gp_topo_nvlinks(topo, a, b) == GP_NONE &&
             (reason == GP_REASON_TOO_FAR || gp_topo_peer_access(topo, a, b) == GP_UNKNOWN))
        pairs->unsure++;
    else if (reason == GP_REASON_TOO_FAR)
        group = &pairs->far;
    if (!group)
        return;
    if (!group->names.count || plan.link.class_ > group->class_) {
        group->farthest = request;
        group->class_ = plan.link.class_;
    }
    gp_names_add(&group->names, "GPU%d-GPU%d", a, b);
}

static void report_pairs(const gp_topo_t *topo, const group_t *group, gp_finding_t *finding,
                         gp_verdict_t verdict, const char *before, const char *after)
{
    if (group->names.count)
        gp_report(finding, verdict, gp_plan_advise(topo, &group->farthest, GP_PATH_PEER).text,
                  "%s%s%s", before, group->names.text, after);
}

void gp_check_peer_access(const gp_patient_t *patient, gp_finding_t *finding)
{
    const gp_topo_t *topo = patient->topo;
    pairs_t pairs = {0};
    bool all = !patient->probe.count; /* else those that CUDA hides are another job's */
    for (int a = 0; a < topo->gpu_count; a++)
        for (int b = a + 1; b < topo->gpu_count; b++)
            if (all || (ordinal_of(patient, a) != GP_NONE && ordinal_of(patient, b) != GP_NONE))
                sort_pair(patient, a, b, &pairs);
    report_pairs(topo, &pairs.broken, finding, GP_VERDICT_PROBLEM, "NVLink joins ",
                 ", yet the driver allows no peer access");
    report_pairs(topo, &pairs.geforce, finding, GP_VERDICT_WARNING,
                 "GeForce cards have no peer access over PCIe: ", "");
    report_pairs(topo, &pairs.refused, finding, GP_VERDICT_WARNING,
                 "the driver allows no peer access for ", "");
    report_pairs(topo, &pairs.far, finding, GP_VERDICT_WARNING,
                 "too far apart on PCIe, and so staged: ", "");
    if (pairs.unsure)
        gp_report(finding, GP_VERDICT_UNKNOWN, NULL,
                  "for %d of %d pairs, whether NVLink joins them is unknown", pairs.unsure,
                  pairs.all);
    int without = pairs.broken.names.count + pairs.geforce.names.count + pairs.refused.names.count;
    finding->blocks = pairs.all && (without == pairs.all || pairs.unsure == pairs.all);
    if (!pairs.all)
        gp_report_well(finding, "there is no pair of GPUs; ranks that share one copy within it");
    gp_report_well(finding, "%s of GPUs can use peer copy%s",
                   pairs.all > 1 ? "every pair" : "the pair",
                   patient->live ? "" : ", if the driver allows it");
}

/* A file's direct links are left out: it may hold only some of the machine's GPUs. */
static int comparable_links(const gp_patient_t *patient, int gpu)
{
    return patient->live ? patient->health[gpu].links_up : gp_topo_switch_links(patient->topo, gpu);
}

/* The GPU of the same model that has most. */
static int best_of_its_like(const gp_patient_t *patient, int gpu)
{
    const gp_gpu_t *gpus = patient->topo->gpus;
    int best = gpu;
    for (int other = 0; other < patient->topo->gpu_count; other++)
        if (gpus[other].device_id == gpus[gpu].device_id &&
            gpus[other].capability == gpus[gpu].capability &&
            comparable_links(patient, other) > comparable_links(patient, best))
            best = other;
    return best;
}

void gp_check_nvlink(const gp_patient_t *patient, gp_finding_t *finding)
{
    static const char fix[] = "see `nvidia-smi nvlink -s` and the kernel's log; reset the GPU, or "
                              "reseat it or its bridges";
    const gp_topo_t *topo = patient->topo;
    gp_names_t dead = {0};
    gp_names_t partial = {0};
    bool linked = false;
    bool known = false;
    for (int gpu = 0; gpu < topo->gpu_count; gpu++) {
        int up = comparable_links(patient, gpu);
        int all = up + patient->health[gpu].links_down;
        int best = best_of_its_like(patient, gpu);
        if (!topo->gpus[gpu].nvlink_known)
            continue;
        known = true;
        for (int other = 0; other < topo->gpu_count; other++)
            linked |= up || (other != gpu && gp_topo_nvlinks(topo, gpu, other) > 0);
        /* A card without its bridge has every link down, and some of Hopper's models wire only 8
         * or 12. */
        if (up < comparable_links(patient, best) && (up || gp_topo_switch_links(topo, best)))
            gp_names_add(&dead, "GPU%d has %d where others have %d", gpu, up,
                         comparable_links(patient, best));
        else if (up && up < all && !(all == GP_MOST_NVLINKS && (up == 8 || up == 12)))
            gp_names_add(&partial, "GPU%d has %d of %d down", gpu, all - up, all);
    }
    if (dead.count)
        gp_report(finding, GP_VERDICT_PROBLEM, fix, "%s", dead.text);
    if (partial.count)
        gp_report(finding, GP_VERDICT_WARNING, fix, "%s", partial.text);
    if (!known)
        gp_report(finding, GP_VERDICT_UNKNOWN, NULL, "%s",
                  patient->live ? "NVML does not say" : "the file does not say");
    gp_report_well(finding, "%s",
                   linked ? "no GPU has fewer links than its like" : "none is in use");
}

void gp_check_gpu_rdma(const gp_patient_t *patient, gp_finding_t *finding)
{
    const gp_topo_t *topo = patient->topo;
    gp_names_t without = {0};
    int with = 0;
    bool guessed = false;
    bool geforce = false;
    for (int i = 0; i < topo->gpu_count; i++) {
        const gp_gpu_t *gpu = &topo->gpus[i];
        int ordinal = ordinal_of(patient, i);
        gp_answer_t rdma = ordinal == GP_NONE ? GP_UNKNOWN : patient->probe.gpus[ordinal].rdma;
        rdma = rdma == GP_UNKNOWN ? gpu->rdma : rdma;
        if (rdma == GP_NO)
            gp_names_add(&without, "GPU%d", i);
        geforce |= rdma == GP_NO && gp_card_is_geforce(gpu);
        guessed |= rdma == GP_UNKNOWN;
        with += rdma == GP_YES || (rdma == GP_UNKNOWN && *gpu->model);
    }
    finding->blocks = !with && (patient->live || without.count);
    if (without.count)
        gp_report(finding, GP_VERDICT_WARNING, gp_reason_info(GP_REASON_GPU_WITHOUT_GDR)->fix,
                  "%s no GPUDirect RDMA: %s", geforce ? "GeForce cards have" : "the driver offers",
                  without.text);
    else if (!with)
        gp_report(finding, GP_VERDICT_UNKNOWN, NULL,
                  "the GPUs' model is unknown; GeForce cards have no GPUDirect RDMA");
    gp_report_well(finding, "the GPUs %s GPUDirect RDMA",
                   guessed ? "are of a model that should offer" : "offer");
}

void gp_check_bar1(const gp_patient_t *patient, gp_finding_t *finding)
{
    gp_names_t small = {0};
    uint64_t least = 0;
    bool resizable = false; /* from Ampere on */
    for (int gpu = 0; gpu < patient->topo->gpu_count; gpu++) {
        const gp_health_t *health = &patient->health[gpu];
        if (health->bar1 &&
            health->bar1 < (health->memory ? health->memory / 2 : UINT64_C(1) << 30)) {
            gp_names_add(&small, "GPU%d %s", gpu, gp_size_name(health->bar1).text);
            resizable |= patient->topo->gpus[gpu].capability >= 80;
        }
        least = health->bar1 && (!least || health->bar1 < least) ? health->bar1 : least;
    }
    if (small.count)
        gp_report(finding, GP_VERDICT_WARNING,
                  resizable ? "turn on Resizable BAR and Above 4G Decoding in the firmware"
                            : "keep the allocations that messages use, and GPUPATH_REGISTER_BYTES, "
                              "below that size",
                  "a NIC can reach only this much GPU memory at once: %s", small.text);
    else if (!least)
        gp_report(finding, GP_VERDICT_UNKNOWN, NULL, "NVML does not say");
    gp_report_well(finding, "%s", gp_size_name(least).text);
}
