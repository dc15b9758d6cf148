/* Every send, receive and collective, rank by rank, in the order posted. */
#include "base/map.h"
#include "cli/report.h"
#include "plan/reason.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct listing {
    gp_transfer_visit_t *visit; /* NULL to print text */
    void *argument;
    bool simulated;
    gp_map_t counts; /* of this rank's messages so far, by envelope and direction */
    gp_nic_name_t *nics[UINT8_MAX + 1]; /* of this rank, as they are met */
} listing_t;

/* MPI matches messages of one envelope in the order posted, so counting them gives the same number
 * on both sides. -1 for what matched nothing, or nothing known. */
static long long sequence_of(listing_t *listing, const gp_receipt_t *r)
{
    if (r->peer < 0 || r->tag < 0 || r->comm == GP_COMM_FOREIGN || r->state == GP_STATE_CANCELLED ||
        r->flags & GP_FLAG_UNPOSTED)
        return -1;
    gp_key_t key = gp_key(r->comm, (uint64_t)(r->op == GP_OP_RECV) << 63 | (uint64_t)r->peer << 32 |
                                       (uint32_t)r->tag);
    long long *count = gp_map_get(&listing->counts, key);
    if (!count) {
        count = gp_alloc(sizeof *count);
        gp_map_put(&listing->counts, key, count);
    }
    return (*count)++;
}

static gp_word_t comm_name(uint64_t comm)
{
    static const char *const names[] = {"", "world", "self"};
    gp_word_t word;
    if (comm < GP_COUNT(names))
        snprintf(word.text, sizeof word.text, "%s", names[comm]);
    else
        snprintf(word.text, sizeof word.text, "0x%" PRIx64, comm);
    return word;
}

static json_t *gpu_name(unsigned gpu)
{
    return gpu == GP_NO_GPU ? json_null() : json_sprintf("GPU%u", gpu);
}

static json_t *microseconds(uint64_t ns, bool known)
{
    return known ? json_real((double)ns / 1e3) : json_null();
}

static const char *nic_of(listing_t *listing, const gp_file_t *file, gp_link_t link)
{
    if (link.class_ != GP_LINK_NIC)
        return NULL;
    gp_nic_name_t **name = &listing->nics[link.nvlinks];
    if (!*name)
        *(*name = gp_alloc(sizeof **name)) = gp_file_nic(file, link);
    return (*name)->device;
}

static json_t *describe(listing_t *listing, const gp_file_t *file, const gp_receipt_t *r,
                        long long sequence)
{
    bool ran = gp_receipt_delivered(r);
    bool planned = r->reason != GP_REASON_NONE && r->state != GP_STATE_PENDING &&
                   !(r->flags & GP_FLAG_UNPOSTED);
    const struct {
        const char *key;
        json_t *value;
    } fields[] = {
        {"schema", json_integer(GP_SCHEMA)},
        {"rank", json_integer(file->header.rank)},
        {"peer", gp_json_index(r->peer)},
        {"op", gp_json_text(gp_op_name(r->op))},
        {"call", gp_json_text(gp_call_name(r->call))},
        {"comm", gp_json_text(comm_name(r->comm).text)},
        {"tag", gp_json_index(r->tag)},
        {"seq", gp_json_index(sequence)},
        {"state", gp_json_text(gp_state_name(r->state))},
        {"bytes", json_integer((json_int_t)r->bytes)},
        {"memory", gp_json_text(gp_memory_name(r->memory))},
        {"peer_memory", gp_json_text(gp_memory_name(r->peer_memory))},
        {"gpu", gpu_name(r->gpu)},
        {"peer_gpu", gpu_name(r->peer_gpu)},
        {"path", gp_json_text(planned ? gp_path_name(r->path) : NULL)},
        {"link", gp_json_text(planned ? gp_link_name(r->link).text : NULL)},
        {"nic", gp_json_text(planned ? nic_of(listing, file, r->link) : NULL)},
        {"reason_code", gp_json_text(planned ? gp_reason_info(r->reason)->code : NULL)},
        {"reason", gp_json_text(planned ? gp_report_reason(r).text : NULL)},
        {"packing", gp_json_text(r->flags & GP_FLAG_PIECEMEAL ? "by_block"
                                 : r->flags & GP_FLAG_PACKED  ? "kernel"
                                                              : NULL)},
        {"cuda_error", gp_json_index(gp_receipt_error(r) ? r->detail : -1)},
        {"start_us", microseconds(r->start_ns, true)},
        {"wait_us", microseconds(r->wait_ns, ran && r->path != GP_PATH_HOST)},
        {"move_us", microseconds(r->move_ns, ran)},
        {"gb_per_s", gp_json_rate(ran ? gp_report_rate(r) : 0)},
        {"timing", gp_json_text(ran ? gp_timing_name(r->timing) : NULL)},
        {"host", gp_json_text(file->header.host)},
        {"simulated", json_boolean(listing->simulated)},
    };
    json_t *object = json_object();
    for (size_t i = 0; i < GP_COUNT(fields); i++)
        json_object_set_new_nocheck(object, fields[i].key, fields[i].value);
    return object;
}

json_t *gp_report_sample_transfer(void)
{
    return describe(&(listing_t){0}, &(gp_file_t){0}, &(gp_receipt_t){0}, 0);
}

static const char *or_dash(const char *text)
{
    return text && *text ? text : "-";
}

static gp_word_t number_or_dash(double number, int decimals, bool known)
{
    gp_word_t word = {"-"};
    if (known)
        snprintf(word.text, sizeof word.text, "%.*f", decimals, number);
    return word;
}

#define COLUMNS "%4s %-10s %4s %-18s %6s %6s %11s %-8s %-6s %-8s %13s %11s %11s %9s %-13s %s"

static void print_text(listing_t *listing, const gp_file_t *file, const gp_receipt_t *r,
                       long long sequence)
{
    bool ran = gp_receipt_delivered(r);
    printf(COLUMNS, number_or_dash(file->header.rank, 0, true).text, or_dash(gp_op_name(r->op)),
           number_or_dash(r->peer, 0, r->peer >= 0).text, or_dash(comm_name(r->comm).text),
           number_or_dash(r->tag, 0, r->tag >= 0).text,
           number_or_dash((double)sequence, 0, sequence >= 0).text,
           number_or_dash((double)r->bytes, 0, true).text, or_dash(gp_memory_name(r->memory)),
           or_dash(ran ? gp_path_name(r->path) : NULL),
           or_dash(ran ? gp_link_name(r->link).text : NULL),
           number_or_dash((double)r->start_ns / 1e3, 1, true).text,
           number_or_dash((double)r->wait_ns / 1e3, 1, ran && r->path != GP_PATH_HOST).text,
           number_or_dash((double)r->move_ns / 1e3, 1, ran).text,
           number_or_dash(gp_report_rate(r), 2, ran && r->bytes).text,
           or_dash(ran ? gp_timing_name(r->timing) : NULL),
           ran ? gp_reason_info(r->reason)->code : or_dash(gp_state_name(r->state)));
    if (ran && nic_of(listing, file, r->link))
        printf(", %s", nic_of(listing, file, r->link));
    if (r->op == GP_OP_COLLECTIVE)
        printf(", %s", or_dash(gp_call_name(r->call)));
    if (gp_receipt_error(r))
        printf(", CUDA error %u", r->detail);
    puts(r->state == GP_STATE_TRUNCATED ? ", truncated" : "");
}

static void print_transfer(const gp_file_t *file, const gp_receipt_t *receipt, void *argument)
{
    listing_t *listing = argument;
    long long sequence = sequence_of(listing, receipt);
    if (!listing->visit) {
        print_text(listing, file, receipt, sequence);
        return;
    }
    json_t *transfer = describe(listing, file, receipt, sequence);
    listing->visit(transfer, listing->argument);
    json_decref(transfer);
}

gpupath_status_t gp_report_each_transfer(const gp_run_t *run, gp_transfer_visit_t *visit,
                                         void *argument)
{
    listing_t listing = {
        .visit = visit, .argument = argument, .simulated = gp_report_simulated(run)};
    gpupath_status_t status = GPUPATH_OK;
    for (size_t i = 0; i < run->count && status == GPUPATH_OK; i++) {
        status = gp_file_read(&run->files[i], GP_BLOCK_TRANSFERS, print_transfer, &listing);
        gp_map_clear(&listing.counts, free);
        for (size_t nic = 0; nic < GP_COUNT(listing.nics); nic++) {
            free(listing.nics[nic]);
            listing.nics[nic] = NULL;
        }
    }
    return status;
}

static void print_json(json_t *transfer, void *unused)
{
    (void)unused;
    gp_json_print(json_incref(transfer), true);
}

gpupath_status_t gp_report_transfers(const gp_run_t *run, bool json)
{
    if (!json) {
        gp_report_print_heading(run);
        printf(COLUMNS "\n", "Rank", "Op", "Peer", "Comm", "Tag", "Seq", "Bytes", "Memory", "Path",
               "Link", "Start us", "Wait us", "Move us", "GB/s", "Timing", "Why");
    }
    return gp_report_each_transfer(run, json ? print_json : NULL, NULL);
}
