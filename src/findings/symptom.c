#include "findings/symptom.h"

#include "base/clock.h"
#include "base/status.h"
#include "plan/plan.h"

#include <stdlib.h>
#include <string.h>

/* Sizes are classes: below 4 KiB, from 64 KiB, and from 1 MiB. */
enum { LARGEST_TINY = 12, LEAST_BULKY = 17, LEAST_AT_FULL_RATE = 21 };

typedef struct case_ {
    gp_symptom_t symptom;
    gp_receipt_t example;
    uint64_t ideal_ns, of_site, of_peer;
} case_t;

typedef struct which {
    uint8_t trouble, reason, flag, path;
    uint32_t unit; /* a GPU, NIC or peer that is judged by itself */
} which_t;

static uint64_t add_blame(gp_examination_t *e, const case_t *c, uint64_t whose, uint64_t ns)
{
    gp_key_t key = gp_key((uintptr_t)c, whose);
    uint64_t *sum = gp_map_get(&e->blame, key);
    if (!sum)
        gp_map_put(&e->blame, key, sum = gp_alloc(sizeof *sum));
    return *sum += ns + 1;
}

static case_t *charge(gp_examination_t *e, which_t which, const gp_receipt_t *total,
                      uint64_t spent_ns, uint64_t lost_ns)
{
    gp_key_t key = {0};
    memcpy(&key.a, &which, sizeof which);
    case_t *c = gp_map_get(&e->cases, key);
    if (!c) {
        gp_map_put(&e->cases, key, c = gp_alloc(sizeof *c));
        c->symptom = (gp_symptom_t){.trouble = which.trouble,
                                    .reason = which.reason,
                                    .flag = which.flag,
                                    .path = which.path};
    }
    c->symptom.count += total->count;
    c->symptom.bytes += total->bytes;
    c->symptom.spent_ns += spent_ns;
    c->symptom.lost_ns += lost_ns;
    uint64_t weight = lost_ns ? lost_ns : spent_ns >> 10;
    uint64_t of_site = add_blame(e, c, UINT64_C(1) << 32 | total->site, weight);
    uint64_t of_peer = add_blame(e, c, (uint32_t)total->peer, weight);
    if (of_site > c->of_site) {
        c->of_site = of_site;
        c->symptom.site = total->site;
    }
    if (of_peer > c->of_peer) {
        c->of_peer = of_peer;
        c->example = *total;
    }
    return c;
}

/* For a loss that is a part of the total's own time, which no other trouble may then claim. */
static uint64_t claim(gp_examination_t *e, uint64_t ns)
{
    ns = gp_min(ns, e->unclaimed_ns);
    e->unclaimed_ns -= ns;
    return ns;
}

static uint64_t time_at(uint64_t bytes, double gb_per_s)
{
    double ns = (double)bytes / gb_per_s;
    return ns < 1e18 ? (uint64_t)ns : UINT64_C(1000000000000000000);
}

static uint64_t beyond_best(gp_examination_t *e, const gp_receipt_t *total)
{
    uint64_t best = time_at(total->bytes, gp_rank_at_best(e->rank, total));
    return claim(e, total->move_ns - gp_min(total->move_ns, best));
}

static bool is_unshared(unsigned memory)
{
    return memory == GP_MEMORY_POOL || memory == GP_MEMORY_VMM;
}

/* Each message counts once, at the end where the program could change it. */
static void look_at_reason(gp_examination_t *e, const gp_receipt_t *t)
{
    enum { ASIDE_NS = 15000, ASIDE_GB_PER_S = 1000 };
    bool sending = t->op == GP_OP_SEND;
    which_t which = {.trouble = GP_TROUBLE_UNSHARED_MEMORY, .reason = t->reason};
    switch (t->reason) {
    case GP_REASON_COPIED_ASIDE:
        if (sending ? t->memory != GP_MEMORY_DEVICE : t->peer_memory == GP_MEMORY_DEVICE)
            charge(e, which, t, t->move_ns, t->count * ASIDE_NS + t->bytes / ASIDE_GB_PER_S);
        return;
    case GP_REASON_POOL_MEMORY:
    case GP_REASON_VMM_MEMORY:
    case GP_REASON_UNREGISTRABLE:
        if (is_unshared(t->memory) && (sending || !is_unshared(t->peer_memory)))
            charge(e, which, t, t->move_ns, beyond_best(e, t));
        return;
    case GP_REASON_NIC_TOO_FAR:
        which.trouble = GP_TROUBLE_FAR_NIC;
        if (sending == !!(t->flags & GP_FLAG_AT_SENDER))
            charge(e, which, t, t->move_ns, beyond_best(e, t));
        return;
    default:
        which.trouble = GP_TROUBLE_FALLBACK;
        if (!sending && gp_reason_info(t->reason)->fallback)
            charge(e, which, t, t->move_ns, beyond_best(e, t));
    }
}

static void look_for_fallback(gp_examination_t *e, const gp_receipt_t *t)
{
    static const uint8_t flags[] = {GP_FLAG_PIECEMEAL, GP_FLAG_NO_RING, GP_FLAG_UNPINNED};
    /* A GPU algorithm's messages speak for it, unless it was the arithmetic that fell back. */
    bool by_cpu = t->path == GP_PATH_STAGED && t->link.class_ == GP_LINK_UNKNOWN;
    if (t->op == GP_OP_COLLECTIVE ? t->timing == GP_TIMING_INCLUDES_WAIT && !by_cpu
                                  : t->flags & GP_FLAG_IN_COLLECTIVE && by_cpu)
        return;
    look_at_reason(e, t);
    for (size_t i = 0; i < GP_COUNT(flags) && t->op != GP_OP_SEND; i++)
        if (t->flags & flags[i])
            charge(e, (which_t){.trouble = GP_TROUBLE_FALLBACK, .flag = flags[i]}, t, t->move_ns,
                   claim(e, flags[i] == GP_FLAG_PIECEMEAL ? t->move_ns : t->move_ns / 2));
}

static gp_link_class_t distance(const gp_topo_t *topo, int gpu, int nic)
{
    return gp_topo_pcie_class(topo, gpu, gp_device_of_nic(topo, nic));
}

static bool is_near(const gp_topo_t *topo, int gpu, int nic)
{
    return distance(topo, gpu, nic) <= gp_plan_gdr_reach(&topo->gpus[gpu], GP_LINK_UNKNOWN);
}

static bool is_through_nic(const gp_rank_t *rank, const gp_receipt_t *t)
{
    return t->link.class_ == GP_LINK_NIC && gp_rank_gpu(rank, t->gpu) &&
           t->link.number < rank->topo->nic_count;
}

static bool is_through_far_nic(const gp_rank_t *rank, const gp_receipt_t *t)
{
    return is_through_nic(rank, t) && !is_near(rank->topo, t->gpu, t->link.number);
}

static void look_at_nic(gp_examination_t *e, const gp_receipt_t *t)
{
    if (is_through_far_nic(e->rank, t))
        charge(e, (which_t){.trouble = GP_TROUBLE_FAR_NIC}, t, t->move_ns,
               claim(e, t->move_ns / 2));
    if (is_through_nic(e->rank, t))
        charge(e, (which_t){.trouble = GP_TROUBLE_CONTENDED_NIC, .unit = t->link.number}, t,
               e->unclaimed_ns, 0);
}

static void look_at_gpu(gp_examination_t *e, const gp_receipt_t *t)
{
    enum { ACROSS_SOCKETS_NS = 1000 };
    if (!gp_memory_on_gpu(t->memory) ||
        (t->op == GP_OP_COLLECTIVE && t->timing == GP_TIMING_INCLUDES_WAIT))
        return;
    charge(e, (which_t){.trouble = GP_TROUBLE_FAR_RANK, .unit = t->gpu}, t, t->move_ns,
           t->count * ACROSS_SOCKETS_NS + (t->path == GP_PATH_STAGED ? e->unclaimed_ns / 4 : 0));
    bool avoided = t->op == GP_OP_RECV && t->reason == GP_REASON_MEASURED;
    charge(e, (which_t){.trouble = GP_TROUBLE_SHARED_GPU, .unit = t->gpu}, t, t->move_ns,
           avoided                          ? beyond_best(e, t)
           : t->delay == GP_DELAY_GPU_QUEUE ? t->delay_ns
                                            : 0);
}

static void look_at_message(gp_examination_t *e, const gp_receipt_t *t)
{
    enum {
        HOST_MESSAGE_NS = 300,
        DEVICE_MESSAGE_NS = 1000,
        PAGEABLE_GB_PER_S = 10,
        PINNED_GB_PER_S = 25
    };
    if (t->op == GP_OP_SEND && t->size_class <= LARGEST_TINY && t->bytes) {
        uint64_t ns = t->timing == GP_TIMING_INCLUDES_WAIT ? 0 : claim(e, t->move_ns);
        ns += t->count * (t->path == GP_PATH_HOST ? HOST_MESSAGE_NS : DEVICE_MESSAGE_NS);
        charge(e, (which_t){.trouble = GP_TROUBLE_TINY_MESSAGES}, t, ns, ns);
    }
    if (t->memory == GP_MEMORY_PAGEABLE && t->size_class >= LEAST_BULKY &&
        e->rank->header->flags & GP_FILE_USES_CUDA)
        charge(e, (which_t){.trouble = GP_TROUBLE_PAGEABLE}, t, t->move_ns,
               t->bytes / PAGEABLE_GB_PER_S - t->bytes / PINNED_GB_PER_S);
}

static void look_at_rate(gp_examination_t *e, const gp_receipt_t *t)
{
    enum { STARTING_NS = 30000 };
    if (t->op != GP_OP_RECV || !gp_receipt_timed(t) || t->size_class < LEAST_AT_FULL_RATE ||
        t->flags & (GP_FLAG_PACKED | GP_FLAGS_OF_FALLBACK) & ~GP_FLAG_AT_SENDER)
        return;
    double rate = gp_rank_expects(e->rank, t).low;
    which_t which = {.trouble = GP_TROUBLE_SLOW_LINK, .path = t->path, .unit = (uint32_t)t->peer};
    /* The simulator copies with a CPU, which could keep up only with a very slow link. */
    if (rate <= 0 || (e->rank->header->flags & GP_FILE_SIMULATED && rate > 1))
        return;
    const uint64_t ideal_ns = t->count * STARTING_NS + time_at(t->bytes, rate);
    charge(e, which, t, t->move_ns, claim(e, t->move_ns - gp_min(t->move_ns, ideal_ns)))
        ->ideal_ns += ideal_ns;
}

/* A guess at what a way that MPI fell back to achieves, in GB/s. */
static double rate_of_fallback(gp_reason_t reason)
{
    return reason == GP_REASON_MPI_BY_BLOCK        ? 1
           : reason == GP_REASON_MPI_TCP           ? 2
           : reason == GP_REASON_MPI_CPU_REDUCTION ? 3
           : reason == GP_REASON_MPI_MISSED_GDR    ? 12
                                                   : 25;
}

/* Its time includes waiting, so a loss is an estimate, which that time only bounds. */
static void look_at_watched(gp_examination_t *e, const gp_receipt_t *t)
{
    enum { PINNED_GB_PER_S = 25 };
    gp_receipt_t direct = *t;
    direct.path = t->reason == GP_REASON_MPI_MISSED_PEER ? GP_PATH_PEER : t->path;
    if (t->op != GP_OP_SEND && gp_reason_info(t->reason)->fallback) {
        uint64_t ns = gp_min(t->move_ns, time_at(t->bytes, rate_of_fallback(t->reason)));
        uint64_t best = time_at(t->bytes, gp_rank_at_best(e->rank, &direct));
        charge(e, (which_t){.trouble = GP_TROUBLE_FALLBACK, .reason = t->reason}, t, t->move_ns,
               claim(e, ns - gp_min(ns, best)));
    }
    if (t->size_class >= LEAST_BULKY && is_through_far_nic(e->rank, t))
        charge(e, (which_t){.trouble = GP_TROUBLE_FAR_NIC}, t, t->move_ns,
               claim(e, gp_min(t->move_ns / 2, time_at(t->bytes, gp_rank_at_best(e->rank, t)))));
    if (t->memory == GP_MEMORY_PINNED && t->size_class >= LEAST_BULKY &&
        e->rank->header->flags & GP_FILE_WATCHED)
        charge(e, (which_t){.trouble = GP_TROUBLE_STAGED_BY_HAND}, t, t->move_ns,
               time_at(t->bytes, PINNED_GB_PER_S));
}

void gp_examination_add(gp_examination_t *e, const gp_receipt_t *total)
{
    if (!gp_receipt_delivered(total))
        return;
    e->unclaimed_ns = total->move_ns;
    if (total->mover == GP_MOVER_MPI) {
        look_at_watched(e, total);
        if (total->path == GP_PATH_HOST && total->op != GP_OP_COLLECTIVE &&
            !(total->flags & GP_FLAG_IN_COLLECTIVE))
            look_at_message(e, total);
        return;
    }
    look_for_fallback(e, total);
    look_at_gpu(e, total);
    if (total->op == GP_OP_COLLECTIVE)
        return;
    if (total->delay == GP_DELAY_SETUP)
        charge(e, (which_t){.trouble = GP_TROUBLE_CHURN, .path = total->path}, total,
               total->move_ns, total->delay_ns);
    if (total->path == GP_PATH_GDR || (total->path == GP_PATH_PEER && total->op == GP_OP_RECV))
        e->direct_messages += total->count;
    look_at_nic(e, total);
    look_at_rate(e, total);
    if (!(total->flags & GP_FLAG_IN_COLLECTIVE))
        look_at_message(e, total);
}

bool gp_symptom_matters(const gp_symptom_t *symptom)
{
    enum { PART_OF_RUN = 200 };
    return symptom->lost_ns >= GP_MILLISECOND && symptom->lost_ns >= symptom->run_ns / PART_OF_RUN;
}

uint64_t gp_least_waiting_ns(uint64_t run_ns)
{
    enum { PART_OF_RUN = 20 };
    return gp_max(10 * GP_MILLISECOND, run_ns / PART_OF_RUN);
}

void gp_symptoms_add(gp_symptoms_t *symptoms, const gp_symptom_t *symptom)
{
    symptoms->all = gp_grow(symptoms->all, symptoms->count, sizeof *symptom);
    symptoms->all[symptoms->count++] = *symptom;
}

/* Only a GPU that the job may use has a UUID; the others, and their NICs, may be another job's. */
static bool serves_job(const gp_topo_t *topo, int nic)
{
    bool serves = false, any_known = false, serves_any = false;
    for (int gpu = 0; gpu < topo->gpu_count; gpu++) {
        any_known |= *topo->gpus[gpu].uuid != '\0';
        serves |= *topo->gpus[gpu].uuid && is_near(topo, gpu, nic);
        serves_any |= is_near(topo, gpu, nic);
    }
    return any_known ? serves : serves_any;
}

#define SAY(...) gp_text_append(c->symptom.detail, sizeof c->symptom.detail, __VA_ARGS__)

static void describe_far_nic(const gp_rank_t *rank, case_t *c)
{
    const gp_topo_t *topo = rank->topo;
    int gpu = c->example.gpu;
    int used = GP_NONE;
    int nearest = 0;
    if (!gp_rank_gpu(rank, c->example.gpu))
        return;
    for (int nic = 0; nic < topo->nic_count; nic++) {
        const gp_fact_t *chosen = gp_facts_find(rank->facts, GP_FACT_NIC, (uint64_t)nic);
        if (chosen && (used == GP_NONE || chosen->a == (uint64_t)gpu))
            used = nic;
        if (distance(topo, gpu, nic) < distance(topo, gpu, nearest))
            nearest = nic;
        c->symptom.has_near_gpu |= serves_job(topo, nic);
    }
    c->symptom.devices = topo->nic_count && is_near(topo, gpu, nearest);
    if (is_through_nic(rank, &c->example))
        used = c->example.link.number;
    if (used == GP_NONE)
        return;
    SAY("GPU%d has %.40s at %s", gpu, topo->nics[used].device,
        gp_link_name((gp_link_t){distance(topo, gpu, used), 0}).text);
    if (is_near(topo, gpu, nearest))
        SAY(", though %.40s is at %s", topo->nics[nearest].device,
            gp_link_name((gp_link_t){distance(topo, gpu, nearest), 0}).text);
    else
        SAY(", and no NIC is near it");
}

static void describe_nic(const gp_topo_t *topo, case_t *c)
{
    c->symptom.device = c->example.link.number;
    for (int nic = 0; nic < topo->nic_count; nic++)
        c->symptom.devices += serves_job(topo, nic);
    SAY("%.40s", topo->nics[c->example.link.number].device);
}

static bool is_far_from_gpu(const gp_rank_t *rank, case_t *c)
{
    const gp_gpu_t *gpu = gp_rank_gpu(rank, c->example.gpu);
    const char *list = gp_facts_text(rank->facts, GP_FACT_GPU, c->example.gpu);
    gp_cpus_t allowed;
    if (!gpu || gp_cpus_empty(&gpu->cpus) || !gp_cpus_parse_list(list, &allowed) ||
        gp_cpus_empty(&allowed) || gp_cpus_meet(&allowed, &gpu->cpus))
        return false;
    SAY("it is bound to CPUs %.60s, and GPU%d is beside CPUs %.60s", list, c->example.gpu,
        gp_cpus_list(&gpu->cpus).text);
    return true;
}

static bool could_take_turns(const gp_rank_t *rank, case_t *c)
{
    const gp_fact_t *use = gp_facts_find(rank->facts, GP_FACT_GPU, c->example.gpu);
    if (!use || use->b == GP_YES)
        return false;
    c->symptom.device = use->a;
    for (int gpu = 0; rank->topo && gpu < rank->topo->gpu_count; gpu++)
        c->symptom.devices += *rank->topo->gpus[gpu].uuid != '\0';
    if (c->example.gpu == GP_NO_GPU)
        SAY("its GPU");
    else
        SAY("GPU%d", c->example.gpu);
    SAY("%s", use->b == GP_NO ? " without MPS" : " (the driver does not say whether MPS is on)");
    return true;
}

static bool is_slow(gp_rank_t *rank, case_t *c)
{
    enum { TIMES_SLOWER = 3, FEWEST = 4 };
    gp_symptom_t *s = &c->symptom;
    if (s->count < FEWEST || s->spent_ns / TIMES_SLOWER < c->ideal_ns)
        return false;
    SAY("messages from rank %d over %s ran at %.3g GB/s, where at least %.3g is expected",
        c->example.peer, gp_link_name(c->example.link).text, (double)s->bytes / (double)s->spent_ns,
        gp_rank_expects(rank, &c->example).low);
    return gp_symptom_matters(s);
}

/* A mistake in the setting up is worth knowing even from a short trial run, whatever it cost. */
static bool is_symptom(gp_examination_t *e, case_t *c)
{
    enum { FEWEST_TINY = 1000, FEWEST_FRESH = 32, PART_FRESH = 10 };
    const gp_symptom_t *s = &c->symptom;
    switch (s->trouble) {
    case GP_TROUBLE_FAR_NIC:
        describe_far_nic(e->rank, c);
        return true;
    case GP_TROUBLE_CONTENDED_NIC:
        describe_nic(e->rank->topo, c);
        return true;
    case GP_TROUBLE_FAR_RANK:
        return is_far_from_gpu(e->rank, c);
    case GP_TROUBLE_SHARED_GPU:
        return could_take_turns(e->rank, c);
    case GP_TROUBLE_PAGEABLE:
    case GP_TROUBLE_STAGED_BY_HAND:
        return gp_symptom_matters(s);
    case GP_TROUBLE_TINY_MESSAGES:
        return s->count >= FEWEST_TINY && gp_symptom_matters(s);
    case GP_TROUBLE_CHURN:
        return s->count >= gp_max(FEWEST_FRESH, e->direct_messages / PART_FRESH) &&
               gp_symptom_matters(s);
    case GP_TROUBLE_SLOW_LINK:
        return is_slow(e->rank, c);
    default:
        if (c->example.error && !s->flag)
            SAY("the driver gave CUDA error %u", c->example.error);
        /* Where gpupath chooses the mover, a few messages go to MPI only to be timed. */
        return (s->reason != GP_REASON_RECEIVER_LATE && s->reason != GP_REASON_COPIED_ASIDE &&
                (s->flags & GP_FILE_WATCHED || s->reason != GP_REASON_MPI_MISSED_PEER)) ||
               gp_symptom_matters(s);
    }
}

void gp_examination_finish(gp_examination_t *e, gp_symptoms_t *symptoms)
{
    const gp_file_header_t *header = e->rank->header;
    size_t cursor = 0;
    for (case_t *c; (c = gp_map_next(&e->cases, &cursor));) {
        c->symptom.rank = header->rank;
        c->symptom.peer = c->example.peer;
        c->symptom.flags = header->flags;
        c->symptom.machine = header->machine;
        c->symptom.run_ns = header->active_ns;
        if (is_symptom(e, c))
            gp_symptoms_add(symptoms, &c->symptom);
    }
    gp_map_clear(&e->cases, free);
    gp_map_clear(&e->blame, free);
}
