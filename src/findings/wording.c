/* What each finding says. */
#include "base/status.h"
#include "findings/finding.h"
#include "plan/reason.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct words {
    const char *title, *fix;
} words_t;

static const char *const codes[GP_TROUBLE_COUNT] = {
    "fallback",    "unshared_memory", "far_nic",       "crowded_nic",  "far_rank",
    "shared_gpu",  "pageable",        "tiny_messages", "cache_churn",  "slow_link",
    "late_sender", "staged_by_hand",  "late_receiver", "late_arrival", "slow_spell"};

static words_t of_fallback(const gp_symptom_t *s)
{
    switch (s->flag) {
    case GP_FLAG_PIECEMEAL:
        return (words_t){"datatypes were copied block by block",
                         "keep each datatype inside one kind of memory, and build gpupath with an "
                         "nvcc that knows this GPU"};
    case GP_FLAG_NO_RING:
        return (words_t){"MPI carried the staged data, since the shared ring could not be mapped",
                         "let the ranks run as one user and open each other's /proc/PID/fd"};
    case GP_FLAG_UNPINNED:
        return (words_t){"the staging memory could not be pinned",
                         "free host memory, or lower GPUPATH_RING"};
    default:
        return (words_t){gp_reason_info(s->reason)->text, gp_reason_info(s->reason)->fix};
    }
}

static words_t of_slow_link(gp_path_t path)
{
    if (path == GP_PATH_PEER)
        return (words_t){"peer copies are far slower than their link",
                         "look for dead NVLinks, narrow PCIe links and ACS in `gpupath doctor`; if "
                         "`gpupath bench` is fast, other traffic is sharing the link"};
    if (path == GP_PATH_GDR)
        return (words_t){"RDMA reads are far slower than their NIC",
                         "look at ACS and the ports' rates in `gpupath doctor`; if `gpupath bench` "
                         "is fast, other traffic is sharing the NIC or the fabric"};
    return (words_t){"staging is far slower than its links",
                     "look for narrow PCIe links in `gpupath doctor`, give each rank a core of its "
                     "own, and between nodes check that MPI uses the fast network"};
}

static const char *cure_for_far_nic(const gp_symptom_t *s)
{
    if (s->devices) /* there is a near one */
        return s->flags & GP_FILE_NICS_NAMED
                   ? "unset UCX_NET_DEVICES, or add the near NIC to it"
                   : "see in `gpupath doctor` why the near NIC cannot be used";
    if (s->has_near_gpu)
        return "use the GPUs that `gpupath topo` shows at PIX or PXB from a NIC";
    return s->reason ? "raise GPUPATH_GDR_REACH and compare: a virtual machine can hide that a NIC "
                       "is near"
                     : "lower GPUPATH_GDR_REACH, or leave out --path, and compare with staging";
}

static const char *cure_for_crowded_nic(const gp_symptom_t *s)
{
    return s->flags & GP_FILE_NICS_NAMED ? "unset UCX_NET_DEVICES, or name every NIC in it"
           : s->flags & GP_FILE_BOUND
               ? "see in `gpupath doctor` why the other NICs cannot be used"
               : "use `gpupath run --bind` to spread the ranks over the GPUs";
}

static const char *cure_for_shared_gpu(const gp_symptom_t *s)
{
    if (!s->devices)
        return "start MPS before the job (`nvidia-cuda-mps-control -d`), or run one rank for each "
               "GPU";
    return s->flags & GP_FILE_BOUND ? "have the program use the GPU that it is bound to: device 0 "
                                      "under --bind, and its local rank under --bind=by-rank"
                                    : "give each rank a GPU of its own, by `gpupath run --bind` or "
                                      "by cudaSetDevice with its local rank";
}

static const char *cure_for_waiting(const gp_finding_t *f)
{
    if (f->takes_turns)
        return "ranks that take turns on one GPU are late for each other, so cure that first; then "
               "balance their work";
    if (f->culprit->in_mpi)
        return "its time went into MPI itself, so look at its calls and links, with --rank and "
               "`--table calls,pairs`";
    if (f->culprit->scope == GP_CULPRIT_NODE)
        return "look for other work, throttling or bad binding on that node, or run without it";
    return f->worst->trouble == GP_TROUBLE_LATE_SENDER
               ? "balance the ranks' work, or send earlier and compute between MPI_Irecv and "
                 "MPI_Wait"
           : f->worst->trouble == GP_TROUBLE_LATE_RECEIVER
               ? "balance the ranks' work, or post the receive earlier, or compute between "
                 "MPI_Isend and MPI_Wait"
               : "balance the ranks' work before that call; if it is even, look at that rank's GPU "
                 "and CPUs";
}

static words_t words_for(const gp_symptom_t *s)
{
    switch (s->trouble) {
    case GP_TROUBLE_UNSHARED_MEMORY:
        return (words_t){
            s->reason == GP_REASON_COPIED_ASIDE
                ? "pool, VMM or managed memory cannot be shared, so each message was copied twice"
                : "pool or VMM memory cannot be shared, so it went through the host",
            "allocate message buffers once with cudaMalloc, and not with "
            "cudaMallocAsync, cuMemCreate or cudaMallocManaged"};
    case GP_TROUBLE_FAR_NIC:
        return (words_t){s->reason ? "messages were staged, since the NIC is far from the GPU"
                                   : "RDMA ran through a NIC that is far from the GPU",
                         cure_for_far_nic(s)};
    case GP_TROUBLE_CONTENDED_NIC:
        return (words_t){"ranks crowd one NIC while others are free", cure_for_crowded_nic(s)};
    case GP_TROUBLE_FAR_RANK:
        return (words_t){"ranks run on CPUs that are far from their GPU",
                         s->flags & GP_FILE_BOUND
                             ? "let the launcher and the scheduler give each rank all of the "
                               "node's CPUs, as `mpirun --bind-to none` does, and have the program "
                               "use the GPU that it is bound to"
                             : "use `gpupath run --bind`, with `mpirun --bind-to none`"};
    case GP_TROUBLE_SHARED_GPU:
        return (words_t){"ranks take turns on one GPU", cure_for_shared_gpu(s)};
    case GP_TROUBLE_PAGEABLE:
        return (words_t){"a program that uses a GPU has large messages in pageable host memory",
                         "if that data is copied from or to the GPU, give MPI the device buffer "
                         "itself, or at least allocate the host one with cudaMallocHost"};
    case GP_TROUBLE_STAGED_BY_HAND:
        return (words_t){
            "large messages are in pinned host memory, so the program probably stages them by hand",
            "if that data is copied from or to the GPU, give MPI the device buffer itself"};
    case GP_TROUBLE_TINY_MESSAGES:
        return (words_t){"many tiny messages each pay a fixed cost",
                         "join the messages for each neighbour, in one buffer or with a datatype"};
    case GP_TROUBLE_CHURN:
        return s->path == GP_PATH_GDR
                   ? (words_t){"GPU memory is registered with the NIC again and again",
                               "keep message buffers allocated; if they are, raise "
                               "GPUPATH_REGISTER_ENTRIES and GPUPATH_REGISTER_BYTES"}
                   : (words_t){
                         "senders' allocations are mapped again and again",
                         "keep send buffers allocated; if they are, raise GPUPATH_MAP_ENTRIES "
                         "and GPUPATH_MAP_BYTES"};
    case GP_TROUBLE_SLOW_LINK:
        return of_slow_link(s->path);
    case GP_TROUBLE_SLOW_SPELL:
        return (words_t){"a link was far slower for a part of the run",
                         "look for other traffic or throttling on that node at that time; --time "
                         "selects those transfers"};
    default:
        return of_fallback(s);
    }
}

#define SAY(...) gp_text_append(f->evidence, sizeof f->evidence, __VA_ARGS__)

static void give_evidence(gp_finding_t *f)
{
    const gp_symptom_t *worst = f->worst;
    SAY("%" PRIu64 " transfer%s (%s) ", f->count, f->count == 1 ? "" : "s",
        gp_size_name(f->bytes).text);
    if (worst->trouble == GP_TROUBLE_CHURN)
        SAY("spent %s on that, and %s on moving", gp_time_name(f->all_lost_ns).text,
            gp_time_name(f->spent_ns).text);
    else if (worst->trouble == GP_TROUBLE_TINY_MESSAGES)
        SAY("had %s each on average", gp_size_name(f->bytes / gp_max(f->count, 1)).text);
    else if (worst->trouble == GP_TROUBLE_PAGEABLE || worst->trouble == GP_TROUBLE_STAGED_BY_HAND)
        SAY("had such a buffer; the estimate is for copying that much to or from the GPU");
    else
        SAY("moved for %s", gp_time_name(f->spent_ns).text);
    if (*worst->detail)
        SAY(". At rank %d, %s", worst->rank, worst->detail);
}

static void describe_waiting(gp_finding_t *f)
{
    const gp_culprit_t *c = f->culprit;
    const char *late = f->worst->trouble == GP_TROUBLE_LATE_SENDER     ? "to send"
                       : f->worst->trouble == GP_TROUBLE_LATE_RECEIVER ? "to receive"
                                                                       : "for collectives";
    if (c->scope == GP_CULPRIT_NODE)
        snprintf(f->title, sizeof f->title, "all %u ranks on %.64s are late %s", c->rank_count,
                 c->host, late);
    else if (c->scope == GP_CULPRIT_MANY)
        snprintf(f->title, sizeof f->title,
                 "many ranks are late in turn, rank %d on %.64s the most", c->rank, c->host);
    else
        snprintf(f->title, sizeof f->title, "rank %d on %.64s is late %s", c->rank, c->host, late);
    snprintf(f->fix, sizeof f->fix, "%s", cure_for_waiting(f));
    SAY("from %s to %s, rank %d", gp_time_name(c->from_ns).text, gp_time_name(c->to_ns).text,
        c->rank);
    if (c->gpu != GP_NO_GPU)
        SAY(" (GPU%u)", c->gpu);
    SAY(" came late to %s%s%s. %s cost %zu rank%s %s in all", c->call ? c->call : "a call",
        *c->place.text ? " at " : "", c->place.text,
        c->scope == GP_CULPRIT_RANK ? "That" : "Together they", f->ranks.count,
        f->ranks.count == 1 ? "" : "s", gp_time_name(f->all_lost_ns).text);
}

static void offer_gpupath(gp_finding_t *f)
{
    const gp_symptom_t *s = f->worst;
    const char *how =
        s->trouble == GP_TROUBLE_STAGED_BY_HAND    ? ", which `gpupath run` allows on any MPI"
        : s->reason == GP_REASON_MPI_MISSED_PEER   ? "; or use `gpupath run`"
        : s->reason == GP_REASON_MPI_BY_BLOCK      ? "; or use `gpupath run`, which does"
        : s->reason == GP_REASON_MPI_CPU_REDUCTION ? "; or use `gpupath run`, which has a large "
                                                     "MPI_Allreduce or MPI_Reduce done by the GPU"
                                                   : NULL;
    if (s->flags & GP_FILE_WATCHED && how)
        gp_text_append(f->fix, sizeof f->fix, "%s, for an estimated gain of %s", how,
                       gp_time_name(f->lost_ns).text);
}

void gp_finding_describe(gp_finding_t *finding)
{
    const gp_trouble_t trouble = finding->worst->trouble;
    finding->code = codes[trouble];
    finding->is_guess = trouble == GP_TROUBLE_PAGEABLE || trouble == GP_TROUBLE_STAGED_BY_HAND;
    if (finding->culprit) {
        describe_waiting(finding);
        return;
    }
    words_t words = words_for(finding->worst);
    snprintf(finding->title, sizeof finding->title, "%s%s",
             trouble == GP_TROUBLE_FALLBACK ? "fallback: "
             : finding->is_guess            ? "a guess: "
                                            : "",
             words.title);
    snprintf(finding->fix, sizeof finding->fix, "%s", words.fix ? words.fix : "");
    offer_gpupath(finding);
    give_evidence(finding);
}

const char *gp_finding_code(unsigned trouble)
{
    return trouble < GP_TROUBLE_COUNT ? codes[trouble] : NULL;
}

gp_imbalance_text_t gp_imbalance_text(gp_rank_in_mpi_t least, gp_rank_in_mpi_t most,
                                      uint64_t run_ns)
{
    gp_imbalance_text_t said = {""};
    if (most.ns - least.ns >= gp_least_waiting_ns(run_ns))
        snprintf(
            said.text, sizeof said.text,
            "rank %d spent %s in MPI and rank %d only %s, so ranks may be waiting for the second",
            most.rank, gp_time_name(most.ns).text, least.rank, gp_time_name(least.ns).text);
    return said;
}

gp_finding_text_t gp_finding_text(const gp_finding_t *finding, size_t number)
{
    const gp_symptom_t *worst = finding->worst;
    gp_finding_text_t text = {0};
    const size_t room = sizeof text.lines[0];
    gp_text_append(text.lines[0], room, "%zu. About %s", number,
                   gp_time_name(finding->lost_ns).text);
    if (worst->run_ns)
        gp_text_append(text.lines[0], room, " (%.1f%%)",
                       100.0 * (double)finding->lost_ns / (double)worst->run_ns);
    gp_text_append(text.lines[0], room, " lost: %s.", finding->title);
    snprintf(text.lines[1], room, "   Where: %s%s%s.", gp_ranks_name(&finding->ranks).text,
             *worst->place.text ? ", most at " : "", worst->place.text);
    snprintf(text.lines[2], room, "   Evidence: %s.", finding->evidence);
    snprintf(text.lines[3], room, "   Fix: %s.", finding->fix);
    return text;
}
