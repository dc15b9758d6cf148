/* gpupath explain: what the planner would do with one message, and why. */
#include "cli/cli.h"
#include "output/machine.h"
#include "plan/estimate.h"
#include "topology/cards.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct end {
    gp_plan_end_t end;
    bool remote;
    gp_word_t name;
} end_t;

typedef struct answer {
    const gp_topo_t *topo;
    end_t from, to;
    gp_plan_request_t request;
    gp_plan_t plan;
    gp_estimate_t estimate;
    const char *assumed[16 + GP_MOST_GUESSES];
    int assumptions;
} answer_t;

static bool parse_end(const gp_topo_t *topo, const char *text, end_t *end)
{
    const char *name = text;
    uint64_t number;
    *end = (end_t){
        {GP_MEMORY_PAGEABLE, GP_NONE}, strncasecmp(text, "remote:", strlen("remote:")) == 0, {""}};
    name += end->remote ? strlen("remote:") : 0;
    if (strncasecmp(name, "gpu", 3) == 0 && gp_number_parse(name + 3, false, &number)) {
        if (number >= (uint64_t)topo->gpu_count) {
            gp_log("there is no %s: the machine has %d GPU%s%s", text, topo->gpu_count,
                   gp_plural(topo->gpu_count),
                   topo->gpu_count ? ", numbered from 0"
                                   : "; --from reads another machine from a file");
            return false;
        }
        end->end = (gp_plan_end_t){GP_MEMORY_DEVICE, (int)number};
    } else if (strcasecmp(name, "host") != 0) {
        gp_cli_misuse("\"%s\" is not like gpu0, host, remote:gpu3 or remote:host", text);
        return false;
    }
    gp_text_append(end->name.text, sizeof end->name.text, "%s%s", end->remote ? "remote:" : "",
                   end->end.gpu == GP_NONE ? "host" : gp_device_name(topo, end->end.gpu).text);
    return true;
}

static void assume(answer_t *answer, bool needed, const char *text)
{
    if (needed)
        answer->assumed[answer->assumptions++] = text;
}

static void list_assumptions(answer_t *answer, bool from_file)
{
    const gp_topo_t *topo = answer->topo;
    int a = answer->request.from.gpu;
    int b = answer->request.to.gpu;
    gp_path_t path = answer->plan.path;
    bool pair = answer->request.same_node && a != GP_NONE && b != GP_NONE && a != b;
    bool gdr = path == GP_PATH_GDR;
    bool remote = !answer->request.same_node;
    assume(
        answer,
        pair && gp_topo_nvlinks(topo, a, b) == GP_NONE &&
            answer->plan.link.class_ != GP_LINK_UNKNOWN,
        "no NVLink joins these GPUs. The file does not say; if one does, the path is peer over it");
    assume(answer, from_file && path != GP_PATH_HOST,
           "the NVIDIA driver is loaded, and supports CUDA 12");
    assume(answer, pair && path == GP_PATH_PEER && gp_topo_peer_access(topo, a, b) == GP_UNKNOWN,
           answer->plan.link.class_ == GP_LINK_NVLINK
               ? "the driver allows peer access"
               : "the driver allows peer access; for GeForce RTX cards it does not");
    assume(answer, path == GP_PATH_PEER,
           "the buffers are from cudaMalloc, each rank sees the other's GPU, and MIG is off");
    assume(answer, gdr && (topo->gpus[a].rdma == GP_UNKNOWN || topo->gpus[b].rdma == GP_UNKNOWN),
           "the GPUs offer GPUDirect RDMA; GeForce cards do not");
    assume(answer, gdr,
           "nvidia-peermem or DMA-BUF works, UCX is built with CUDA, and the NICs are cabled to "
           "one fabric");
    assume(answer,
           gdr || (pair && path == GP_PATH_PEER && answer->plan.link.class_ != GP_LINK_NVLINK),
           "neither ACS nor the IOMMU redirects PCIe traffic; `gpupath doctor` checks");
    assume(answer, gdr && gp_nic_is_efa(&topo->nics[topo->gpus[a].nic]),
           "UCX is 1.20 or later, since the NIC is named like an EFA");
    for (int i = 0; i < GP_MOST_GUESSES; i++)
        assume(answer, answer->estimate.guesses[i], answer->estimate.guesses[i]);
    assume(answer, remote, "the other machine is like this one");
    assume(answer, remote && path != GP_PATH_HOST,
           "gpupath moves the message; between nodes, `gpupath run` first leaves it to a "
           "CUDA-aware MPI that it trusts");
    assume(answer, remote && a != GP_NONE && b != GP_NONE && gp_gpu_has_c2c(&topo->gpus[a]),
           "no NVLink joins the two machines. In a rack such as NVL72 one does, and only a "
           "CUDA-aware MPI can use it");
}

static gp_fix_t fix_for(const answer_t *answer, gp_path_t path)
{
    return gp_plan_advise(answer->topo, &answer->request, path);
}

/* Estimates deserve no more than three digits. */
static double rounded(double rate)
{
    char text[32];
    snprintf(text, sizeof text, "%.3g", rate);
    return strtod(text, NULL);
}

static json_t *rough(double rate)
{
    return gp_json_rate(rounded(rate));
}

static void set_expected(json_t *object, double low, double high)
{
    json_object_set_new(object, "gb_per_s", rough(low == high ? low : 0));
    json_object_set_new(object, "typical_gb_per_s",
                        low == high ? json_null() : json_pack("[oo]", rough(low), rough(high)));
}

static json_t *describe_path(const answer_t *answer, gp_path_t path)
{
    const gp_reason_info_t *why = gp_reason_info(answer->plan.reasons[path]);
    return json_pack("{ss ss ss}", "path", gp_path_name(path), "reason_code", why->code, "reason",
                     why->text);
}

static void print_json(const answer_t *answer)
{
    json_t *links = json_array();
    json_t *rejected = json_array();
    json_t *assumed = json_array();
    for (int i = 0; i < answer->estimate.count; i++) {
        const gp_hop_t *hop = &answer->estimate.hops[i];
        json_t *link = json_pack("{ss ss ss si so}", "from", hop->from.name, "to", hop->to.name,
                                 "kind", gp_hop_kind_name(hop->kind), "nvlinks", hop->nvlinks,
                                 "peak_gb_per_s", gp_json_rate(hop->peak));
        set_expected(link, hop->low, hop->high);
        json_array_append_new(links, link);
    }
    for (size_t i = 0; i < GP_COUNT(gp_paths); i++) {
        if (gp_paths[i] == answer->plan.path)
            continue;
        json_t *path = describe_path(answer, gp_paths[i]);
        json_object_set_new(path, "fix", json_string(fix_for(answer, gp_paths[i]).text));
        json_array_append_new(rejected, path);
    }
    for (int i = 0; i < answer->assumptions; i++)
        json_array_append_new(assumed, json_string(answer->assumed[i]));

    json_t *all =
        json_pack("{si sb ss ss so}", "schema", GP_SCHEMA, "simulated", answer->topo->simulated,
                  "from", answer->from.name.text, "to", answer->to.name.text, "bytes",
                  gp_json_index((long long)answer->request.bytes));
    json_t *chosen = describe_path(answer, answer->plan.path);
    json_object_update(all, chosen);
    json_decref(chosen);
    json_object_set_new(all, "link", gp_json_text(gp_link_name(answer->plan.link).text));
    set_expected(all, answer->estimate.low, answer->estimate.high);
    json_object_set_new(all, "links", links);
    json_object_set_new(all, "rejected", rejected);
    json_object_set_new(all, "assumed", assumed);
    gp_json_print(all, false);
}

static void print_links(const gp_estimate_t *estimate)
{
    if (!estimate->count) {
        puts("Expected: the speed of the memory; no link is crossed");
        return;
    }
    if (estimate->low == estimate->high)
        printf("Expected: about %g GB/s for large messages\n", rounded(estimate->low));
    else
        printf("Expected: unknown; on such links, large messages get %g to %g GB/s\n",
               rounded(estimate->low), rounded(estimate->high));
    puts("\nLinks crossed");
    for (const gp_hop_t *hop = estimate->hops; hop < estimate->hops + estimate->count; hop++) {
        printf("  %s -> %s: %s", hop->from.name, hop->to.name, gp_hop_kind_name(hop->kind));
        if (hop->nvlinks)
            printf(" x%d", hop->nvlinks);
        if (hop->peak > 0)
            printf(", %.*f GB/s\n", hop->peak < 100, hop->peak);
        else if (hop->low == hop->high)
            printf(", about %g GB/s\n", rounded(hop->low));
        else
            puts(", speed unknown");
    }
}

static void print_text(const answer_t *answer)
{
    const gp_plan_t *plan = &answer->plan;
    gp_word_t link = gp_link_name(plan->link);
    printf("%s to %s, %s%s%s%s\n", answer->from.name.text, answer->to.name.text,
           gp_size_name(answer->request.bytes).text, *link.text ? ", link " : "", link.text,
           answer->topo->simulated ? " (simulated)" : "");
    printf("Path:     %s\nWhy:      %s\n", gp_path_name(plan->path),
           gp_reason_info(plan->reasons[plan->path])->text);
    print_links(&answer->estimate);
    puts("\nRejected");
    for (size_t i = 0; i < GP_COUNT(gp_paths); i++)
        if (gp_paths[i] != plan->path)
            printf("  %-7s %s. Fix: %s.\n", gp_path_name(gp_paths[i]),
                   gp_reason_info(plan->reasons[gp_paths[i]])->text,
                   fix_for(answer, gp_paths[i]).text);
    if (answer->assumptions)
        puts("\nAssumed");
    for (int i = 0; i < answer->assumptions; i++)
        printf("  - %s\n", answer->assumed[i]);
}

static int explain(const gp_subject_t *subject, char **ends, uint64_t bytes, bool json)
{
    answer_t answer = {.topo = subject->topo};
    if (!parse_end(answer.topo, ends[0], &answer.from) ||
        !parse_end(answer.topo, ends[1], &answer.to))
        return GP_EXIT_USAGE;
    gp_plan_request_t *request = &answer.request;
    *request = gp_plan_request_between(&subject->settings, answer.from.end, answer.to.end,
                                       answer.from.remote == answer.to.remote, bytes);
    answer.plan = gp_plan_choose(answer.topo, request);
    answer.estimate = gp_estimate_path(answer.topo, request, answer.plan.path, answer.from.remote);
    list_assumptions(&answer, subject->file);
    (json ? print_json : print_text)(&answer);
    free(answer.estimate.hops);
    return GP_EXIT_OK;
}

int gp_cli_explain(int argc, char **argv)
{
    static const struct option options[] = {{"from", required_argument, NULL, 'f'},
                                            {"size", required_argument, NULL, 's'},
                                            {"json", no_argument, NULL, 'j'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    const char *file = NULL;
    uint64_t bytes = GP_USUAL_BYTES;
    bool json = false;
    for (int option; (option = gp_cli_option(argc, argv, options, false)) != -1;) {
        if (option == 's' && (!gp_number_parse(optarg, true, &bytes) || bytes > INT64_MAX))
            return gp_cli_misuse("--size is \"%s\"; it takes a size such as 4096, 64K or 1M",
                                 optarg);
        file = option == 'f' ? optarg : file;
        json |= option == 'j';
    }
    if (argc - optind != 2)
        return gp_cli_misuse("explain needs a source and a destination, such as gpu0 gpu1");
    gp_subject_t subject = gp_subject_open(file);
    int status = explain(&subject, argv + optind, bytes, json);
    gp_topo_destroy(subject.topo);
    return status;
}
