#include "report/nodes.h"

#include "plan/reason.h"

#include <stdlib.h>
#include <string.h>

const gp_column_t gp_idle_columns[] = {{"between", "Between", GP_SHOW_TEXT},
                                       {"link", "Link", GP_SHOW_TEXT},
                                       {"nodes", "Nodes", GP_SHOW_COUNT},
                                       {.key = "reason_code"},
                                       {"reason", "Why it carried nothing", GP_SHOW_TEXT},
                                       {0}};
const gp_column_t gp_counter_columns[] = {
    {"host", "Host", GP_SHOW_TEXT},         {"gpu", "GPU", GP_SHOW_TEXT},
    {"sent", "Sent", GP_SHOW_SIZE},         {"nvml_sent", "By NVML", GP_SHOW_SIZE},
    {"received", "Received", GP_SHOW_SIZE}, {"nvml_received", "By NVML", GP_SHOW_SIZE},
    {"agrees", "Agrees", GP_SHOW_TEXT},     {0}};

typedef struct gp_gpu_use {
    bool used;
    unsigned readings, enders; /* of its counters; ranks that read them again at the end */
    uint64_t least[2], most[2];
} gpu_use_t;

static gp_node_use_t *add_node(gp_nodes_t *nodes, const gp_source_t *source, const gp_topo_t *topo)
{
    size_t gpus = (size_t)topo->gpu_count;
    gp_node_use_t *node = gp_alloc(sizeof *node);
    *node =
        (gp_node_use_t){.host = source->file->header.host,
                        .topo = topo,
                        .traffic.nvlink = gp_alloc(gpus * gpus * sizeof(uint64_t)),
                        .traffic.pcie = gp_alloc((size_t)gp_device_count(topo) * sizeof(uint64_t)),
                        .gpus = gp_alloc(gpus * sizeof(gpu_use_t)),
                        .excuses = gp_alloc((gpus * gpus + 1) * sizeof(gp_excuse_t))};
    nodes->all = gp_grow(nodes->all, nodes->count, sizeof(gp_node_use_t *));
    nodes->all[nodes->count++] = node;
    gp_map_put(&nodes->by_machine, gp_key(source->file->header.machine, 0), node);
    return node;
}

static void add_reading(gpu_use_t *gpu, const gp_fact_t *fact)
{
    const uint64_t kib[] = {fact->a, fact->b};
    for (int way = 0; way < 2; way++) {
        gpu->least[way] = gpu->readings ? gp_min(gpu->least[way], kib[way]) : kib[way];
        gpu->most[way] = gp_max(gpu->most[way], kib[way]);
    }
    gpu->readings++;
}

gp_node_use_t *gp_nodes_add_rank(gp_nodes_t *nodes, gp_source_t *source)
{
    gp_node_use_t *node = gp_map_get(&nodes->by_machine, gp_key(source->file->header.machine, 0));
    const gp_topo_t *topo = node ? node->topo : gp_source_machine(source);
    if (!topo)
        return NULL;
    node = node ? node : add_node(nodes, source, topo);
    bool read_before[GP_MAX_GPUS] = {false};
    for (size_t i = 0; i < source->facts.count; i++) {
        const gp_fact_t *fact = source->facts.all[i];
        if (fact->key >= (uint64_t)topo->gpu_count)
            continue;
        node->gpus[fact->key].used |= fact->kind == GP_FACT_GPU;
        if (fact->kind == GP_FACT_NVLINK) {
            add_reading(&node->gpus[fact->key], fact);
            node->gpus[fact->key].enders += read_before[fact->key];
            read_before[fact->key] = true;
        }
    }
    return node;
}

static void excuse(gp_excuse_t *kept, const gp_receipt_t *total)
{
    if (total->path == GP_PATH_STAGED && total->bytes > kept->bytes)
        *kept = (gp_excuse_t){total->bytes, total->reason};
}

/* A message inside the node is taken at one end, and one that leaves it at this node's end. */
static void add_to_node(gp_node_use_t *node, const gp_source_t *source, const gp_receipt_t *t,
                        bool counted)
{
    const int gpus = node->topo->gpu_count;
    bool near = gp_source_is_near(source, t);
    bool here = gp_memory_on_gpu(t->memory) && t->gpu < gpus;
    bool there = near && gp_memory_on_gpu(t->peer_memory) && t->peer_gpu < gpus;
    if ((near && !counted) || t->link.class_ == GP_LINK_SAME_GPU)
        return;
    if (here && there && t->link.class_ == GP_LINK_NVLINK) {
        node->traffic.nvlink[t->op == GP_OP_SEND ? t->gpu * gpus + t->peer_gpu
                                                 : t->peer_gpu * gpus + t->gpu] += t->bytes;
        return;
    }
    if (here)
        node->traffic.pcie[t->gpu] += t->bytes;
    if (there)
        node->traffic.pcie[t->peer_gpu] += t->bytes;
    if (t->link.class_ == GP_LINK_NIC && t->link.number < node->topo->nic_count)
        node->traffic.pcie[gpus + t->link.number] += t->bytes;
    if (here && there)
        excuse(&node->excuses[gp_min(t->gpu, t->peer_gpu) * (size_t)gpus +
                              gp_max(t->gpu, t->peer_gpu)],
               t);
    else if (here && !near)
        excuse(&node->excuses[(size_t)gpus * (size_t)gpus], t);
}

/* A collective that MPI carried out has no messages to speak for it. */
static gp_answer_t leaves_node(const gp_source_t *source, const gp_receipt_t *t)
{
    if (t->op == GP_OP_COLLECTIVE && t->mover != GP_MOVER_MPI && t->algorithm != GP_ALGORITHM_MPI)
        return GP_NO;
    if (t->path == GP_PATH_GDR)
        return GP_YES;
    if (t->op == GP_OP_COLLECTIVE)
        return source->report->has_nodes && t->path != GP_PATH_PEER ? GP_YES : GP_NO;
    return gp_source_is_near(source, t)              ? GP_NO
           : gp_report_file(source->report, t->peer) ? GP_YES
                                                     : GP_UNKNOWN;
}

static void add_to_network(gp_nodes_t *nodes, const gp_source_t *source, const gp_receipt_t *t)
{
    const gp_answer_t leaves = t->path == GP_PATH_HOST ? GP_NO : leaves_node(source, t);
    if (leaves == GP_UNKNOWN || (leaves == GP_YES && t->path == GP_PATH_NONE))
        nodes->unseen_bytes += t->bytes;
    if (leaves != GP_YES)
        return;
    nodes->network_bytes += t->bytes;
    nodes->gdr_bytes += t->path == GP_PATH_GDR ? t->bytes : 0;
    excuse(&nodes->network_excuse, t);
}

void gp_nodes_add_total(gp_nodes_t *nodes, gp_node_use_t *node, gp_source_t *source,
                        const gp_receipt_t *total)
{
    bool counted = gp_source_speaks_in_run(source, total);
    if (counted)
        add_to_network(nodes, source, total);
    if (total->mover == GP_MOVER_MPI && total->link.class_ == GP_LINK_UNKNOWN) {
        /* Where the path is gdr, it is only the NIC that is unknown. */
        nodes->unplaced_bytes += counted && total->path != GP_PATH_GDR ? total->bytes : 0;
        if (node)
            node->any_unplaced = true;
        return;
    }
    if (total->op == GP_OP_COLLECTIVE) /* its own messages speak for it */
        return;
    if (counted && gp_memory_on_gpu(total->memory) && gp_memory_on_gpu(total->peer_memory)) {
        nodes->device_bytes += total->bytes;
        nodes->nvlink_bytes += total->link.class_ == GP_LINK_NVLINK ? total->bytes : 0;
    }
    if (node && total->path != GP_PATH_HOST)
        add_to_node(node, source, total, counted);
}

/* Nodes that say the same of a link share a row. */
static void add_idle(json_t *rows, const char *between, const char *link, const char *code,
                     const char *before, const char *after)
{
    char key[256];
    snprintf(key, sizeof key, "%s/%s/%s", between, link, code);
    json_t *nodes = json_object_get(json_object_get(rows, key), "nodes");
    if (nodes)
        json_integer_set(nodes, json_integer_value(nodes) + 1);
    else
        json_object_set_new(rows, key,
                            json_pack("{ss ss si ss ss+}", "between", between, "link", link,
                                      "nodes", 1, "reason_code", code, "reason", before, after));
}

static void add_idle_nvlink(json_t *rows, const gp_node_use_t *node, int a, int b)
{
    const int gpus = node->topo->gpu_count;
    const gp_excuse_t *staged = &node->excuses[a * gpus + b];
    char between[32];
    if (gp_topo_nvlinks(node->topo, a, b) <= 0 || node->traffic.nvlink[a * gpus + b] ||
        node->traffic.nvlink[b * gpus + a])
        return;
    gp_word_t link = gp_link_name(gp_topo_link(node->topo, a, b));
    snprintf(between, sizeof between, "GPU%d-GPU%d", a, b);
    if (staged->bytes)
        add_idle(rows, between, link.text, gp_reason_info(staged->reason)->code,
                 "the messages were staged: ", gp_reason_info(staged->reason)->text);
    else if (node->gpus[a].used && node->gpus[b].used)
        add_idle(rows, between, link.text, "no_messages",
                 "no message went from one of these GPUs to the other", "");
    else
        add_idle(rows, between, link.text, "gpu_unused",
                 "no rank gave MPI a buffer on one of these GPUs", "");
}

static void add_idle_nics(json_t *rows, const gp_node_use_t *node)
{
    const gp_topo_t *topo = node->topo;
    const gp_excuse_t *staged = &node->excuses[(size_t)topo->gpu_count * (size_t)topo->gpu_count];
    const uint64_t *bytes = node->traffic.pcie + topo->gpu_count;
    bool any = false;
    for (int nic = 0; nic < topo->nic_count; nic++)
        any |= bytes[nic] > 0;
    for (int nic = 0; nic < topo->nic_count; nic++) {
        char between[GP_NAME_BYTES + 16];
        gp_word_t link = gp_device_name(topo, gp_device_of_nic(topo, nic));
        snprintf(between, sizeof between, "%s-network",
                 *topo->nics[nic].device ? topo->nics[nic].device : link.text);
        if (bytes[nic])
            continue;
        if (any)
            add_idle(rows, between, link.text, "other_nics", "the ranks chose other NICs", "");
        else if (staged->bytes)
            add_idle(rows, between, link.text, gp_reason_info(staged->reason)->code,
                     "the messages were staged, over a network of MPI's choice: ",
                     gp_reason_info(staged->reason)->text);
        else
            add_idle(rows, between, link.text, "no_messages",
                     "no device buffer was sent between nodes", "");
    }
}

json_t *gp_nodes_idle(const gp_nodes_t *nodes)
{
    json_t *by_key = json_object();
    json_t *rows = json_array();
    for (size_t i = 0; i < nodes->count; i++) {
        const gp_node_use_t *node = nodes->all[i];
        if (node->any_unplaced)
            continue;
        for (int a = 0; a < node->topo->gpu_count; a++)
            for (int b = a + 1; b < node->topo->gpu_count; b++)
                add_idle_nvlink(by_key, node, a, b);
        add_idle_nics(by_key, node);
    }
    for (void *at = json_object_iter(by_key); at; at = json_object_iter_next(by_key, at))
        json_array_append(rows, json_object_iter_value(at));
    json_decref(by_key);
    return rows;
}

/* NVML also counts what the program and other libraries moved, so only less is a disagreement. A
 * collective's kernel both reads and writes, so the two ways are taken together. */
static json_t *describe_counters(const gp_node_use_t *node, int gpu)
{
    const gpu_use_t *use = &node->gpus[gpu];
    const int gpus = node->topo->gpu_count;
    uint64_t ours[2] = {0, 0};
    uint64_t theirs[2] = {(use->most[0] - use->least[0]) << 10, (use->most[1] - use->least[1])
                                                                    << 10};
    for (int other = 0; other < gpus; other++) {
        ours[0] += node->traffic.nvlink[gpu * gpus + other];
        ours[1] += node->traffic.nvlink[other * gpus + gpu];
    }
    enum { ROUNDING = 1 << 16, SLACK = 20 };
    uint64_t claimed = ours[0] + ours[1];
    return json_pack("{so so sI sI sI sI sb}", "host", gp_json_text(node->host), "gpu",
                     json_sprintf("GPU%d", gpu), "sent", (json_int_t)ours[0], "nvml_sent",
                     (json_int_t)theirs[0], "received", (json_int_t)ours[1], "nvml_received",
                     (json_int_t)theirs[1], "agrees",
                     theirs[0] + theirs[1] + ROUNDING >= claimed - claimed / SLACK);
}

json_t *gp_nodes_counters(const gp_nodes_t *nodes)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < nodes->count; i++)
        for (int gpu = 0; gpu < nodes->all[i]->topo->gpu_count; gpu++)
            if (nodes->all[i]->gpus[gpu].enders)
                json_array_append_new(rows, describe_counters(nodes->all[i], gpu));
    return rows;
}

static const char *why_no_nvlink(const gp_nodes_t *nodes, const json_t *idle)
{
    const char *why = NULL;
    int best = -1;
    for (size_t i = 0; i < json_array_size(idle); i++) {
        const json_t *row = json_array_get(idle, i);
        const char *code = gp_row_text(row, "reason_code");
        int telling = !strcmp(code, "gpu_unused") ? 0 : !strcmp(code, "no_messages") ? 1 : 2;
        if (strncmp(gp_row_text(row, "link"), "NV", 2) == 0 && telling > best) {
            best = telling;
            why = telling == 2 ? gp_row_text(row, "reason")
                  : telling    ? "no message went between two GPUs that it joins"
                               : "no two GPUs that it joins were both in use";
        }
    }
    if (why)
        return why;
    for (size_t i = 0; i < nodes->count; i++)
        if (nodes->all[i]->topo->gpu_count > 1 &&
            gp_topo_nvlinks(nodes->all[i]->topo, 0, 1) == GP_NONE)
            return NULL;
    return nodes->count ? "it joins no two GPUs of the job's nodes" : NULL;
}

/* Rounded down, so that 100 means all. */
static double percent(uint64_t part, uint64_t whole)
{
    return (double)(uint64_t)(1000.0 * (double)part / (double)gp_max(whole, 1)) / 10;
}

gp_sentence_t gp_nodes_verdict(const gp_nodes_t *nodes, const json_t *idle, const json_t *counters)
{
    gp_sentence_t verdict = {""};
    const char *why = why_no_nvlink(nodes, idle);
    size_t disagreeing = 0;
    for (size_t i = 0; i < json_array_size(counters); i++)
        disagreeing += json_is_false(json_object_get(json_array_get(counters, i), "agrees"));
#define SAY(...) gp_text_append(verdict.text, sizeof verdict.text, __VA_ARGS__)
    if (nodes->nvlink_bytes)
        SAY("NVLink carried %s, %.1f%% of what went from GPU to GPU.",
            gp_size_name(nodes->nvlink_bytes).text,
            percent(nodes->nvlink_bytes, nodes->device_bytes));
    else if (nodes->unplaced_bytes)
        SAY("NVLink was not seen to carry anything.");
    else if (!nodes->device_bytes)
        SAY("NVLink was not used: no message went from GPU to GPU.");
    else if (why)
        SAY("NVLink was not used: %s.", why);
    else
        SAY("No receipt names NVLink, but the machine's NVLinks are unknown.");
    if (nodes->unplaced_bytes)
        SAY(" That leaves out %s, whose link was not seen.",
            gp_size_name(nodes->unplaced_bytes).text);
    if (disagreeing)
        SAY(" NVML's counters DISAGREE on %zu GPU%s; see --table counters.", disagreeing,
            disagreeing == 1 ? "" : "s");
    else if (nodes->nvlink_bytes && json_array_size(counters))
        SAY(" NVML's counters agree.");
    return verdict;
}

gp_sentence_t gp_nodes_gdr_verdict(const gp_nodes_t *nodes)
{
    gp_sentence_t verdict = {""};
    if (nodes->gdr_bytes)
        SAY("GPUDirect RDMA carried %s, %.1f%% of what GPUs exchanged between nodes.",
            gp_size_name(nodes->gdr_bytes).text, percent(nodes->gdr_bytes, nodes->network_bytes));
    else if (nodes->unseen_bytes)
        SAY("GPUDirect RDMA was not seen to carry anything.");
    else if (nodes->network_excuse.bytes)
        SAY("GPUDirect RDMA was not used: %s.", gp_reason_info(nodes->network_excuse.reason)->text);
    else if (nodes->network_bytes)
        SAY("GPUDirect RDMA was not used: peer copies carried all that went between nodes.");
    else
        SAY("GPUDirect RDMA was not used: no message of a GPU's went between nodes.");
    if (nodes->unseen_bytes)
        SAY(" That leaves out %s, whose way is not known.", gp_size_name(nodes->unseen_bytes).text);
    return verdict;
}

void gp_nodes_clear(gp_nodes_t *nodes)
{
    for (size_t i = 0; i < nodes->count; i++) {
        gp_node_use_t *node = nodes->all[i];
        free(node->traffic.nvlink);
        free(node->traffic.pcie);
        free(node->gpus);
        free(node->excuses);
    }
    free(nodes->all);
    gp_map_clear(&nodes->by_machine, free);
}
