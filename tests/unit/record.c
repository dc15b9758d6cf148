#include "base/settings.h"
#include "unit.h"

#include "base/status.h"
#include "record/reader.h"
#include "record/writer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

typedef struct tally {
    uint64_t receipts, count, bytes, dropped;
    uint32_t flags;
} tally_t;

static void count_transfer(const gp_file_t *file, const gp_receipt_t *receipt, void *argument)
{
    tally_t *tally = argument;
    (void)file;
    assert_int_equal(receipt->tag, tally->receipts++);
    assert_int_equal(receipt->state, GP_STATE_DONE);
}

static void count_total(const gp_file_t *file, const gp_receipt_t *total, void *argument)
{
    tally_t *tally = argument;
    (void)file;
    tally->count += total->count;
    tally->bytes += total->bytes;
}

/* The first transfer ends last, long after its block has been left behind. */
static void write_transfers(gp_writer_t *writer, int count, int peers)
{
    gp_receipt_t first = {.bytes = 10, .state = GP_STATE_DONE};
    gp_ticket_t first_ticket = gp_writer_begin(writer, &first);
    for (int i = 1; i < count; i++) {
        gp_receipt_t receipt = {.bytes = 10, .peer = i % peers, .tag = i, .state = GP_STATE_DONE};
        gp_writer_end(writer, gp_writer_begin(writer, &receipt), &receipt);
    }
    gp_writer_end(writer, first_ticket, &first);
}

static tally_t round_trip(int count, int peers, rlim_t disk_bytes)
{
    char folder[] = "receipts-XXXXXX";
    struct rlimit before;
    assert_non_null(mkdtemp(folder));
    getrlimit(RLIMIT_FSIZE, &before);
    if (disk_bytes)
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){disk_bytes, before.rlim_max});
    gp_writer_t *writer = gp_writer_open(&(gp_writer_options_t){
        .folder = folder, .run = "run", .host = "host", .ranks = 1, .limit = 1 << 30});
    write_transfers(writer, count, peers);
    gp_writer_close(writer);
    setrlimit(RLIMIT_FSIZE, &before);

    gp_run_t run;
    assert_int_equal(gp_run_open(folder, NULL, &run), GPUPATH_OK);
    tally_t tally = {.dropped = run.files->header.dropped, .flags = run.files->header.flags};
    assert_false(run.files->cut);
    assert_int_equal(gp_file_read(run.files, GP_BLOCK_TRANSFERS, count_transfer, &tally),
                     GPUPATH_OK);
    assert_int_equal(gp_file_read(run.files, GP_BLOCK_TOTALS, count_total, &tally), GPUPATH_OK);
    unlink(run.files->path);
    rmdir(folder);
    gp_run_close(&run);
    return tally;
}

TEST(many_blocks_read_back_in_order)
{
    tally_t tally = round_trip(100000, 3000, 0);
    assert_int_equal(tally.receipts, 100000);
    assert_int_equal(tally.count, 100000);
    assert_int_equal(tally.bytes, 1000000);
    assert_int_equal(tally.flags, GP_FILE_FINISHED);
}

TEST(a_full_disk_costs_single_receipts_only)
{
    tally_t tally = round_trip(100000, 3, 300000);
    assert_in_range(tally.receipts, 1, 300000 / 64);
    assert_int_equal(tally.receipts + tally.dropped, 100000);
    assert_int_equal(tally.count, 100000);
    assert_int_equal(tally.flags, GP_FILE_FINISHED);
}

TEST(totals_that_did_not_fit_are_owned_up_to)
{
    tally_t tally = round_trip(100000, 100000, 300000);
    assert_true(tally.count < 100000);
    assert_true(tally.flags & GP_FILE_TOTALS_SHORT);
}

static void remove_folder(const char *folder)
{
    char path[64];
    snprintf(path, sizeof path, "%s/run.rank0" GP_FILE_SUFFIX, folder);
    assert_int_equal(unlink(path), 0);
    assert_int_equal(rmdir(folder), 0);
}

static uint64_t file_bytes_with(uint64_t limit, uint64_t receipts)
{
    char folder[] = "receipts-XXXXXX";
    assert_non_null(mkdtemp(folder));
    gp_writer_t *writer = gp_writer_open(&(gp_writer_options_t){
        .folder = folder, .run = "run", .host = "host", .ranks = 1, .limit = limit});
    for (uint64_t i = 0; i < receipts; i++) {
        gp_receipt_t receipt = {.state = GP_STATE_DONE};
        gp_writer_keep_stay(writer, &(gp_stay_t){0});
        gp_writer_end(writer, gp_writer_begin(writer, &receipt), &receipt);
    }
    const uint64_t bytes = gp_writer_header(writer)->file_bytes;
    gp_writer_close(writer);
    remove_folder(folder);
    return bytes;
}

TEST(a_job_of_any_size_keeps_at_most_8_gib_by_default)
{
    static const int sizes[] = {200, 1000, 4099, 100000};
    gp_settings_t settings;
    assert_int_equal(gp_settings_load(&settings), GPUPATH_OK);
    assert_int_equal(gp_settings_receipt_limit(&settings, 4), 384 << 20);
    for (size_t i = 0; i < GP_COUNT(sizes); i++) {
        const uint64_t limit = gp_settings_receipt_limit(&settings, sizes[i]);
        const uint64_t singles = file_bytes_with(limit, limit / 32) - file_bytes_with(limit, 0);
        assert_in_range(singles * (uint64_t)sizes[i], UINT64_C(6) << 30, UINT64_C(8) << 30);
    }
}

static gp_receipt_t last_read;

static void keep(const gp_file_t *file, const gp_receipt_t *receipt, void *count)
{
    (void)file;
    last_read = *receipt;
    ++*(int *)count;
}

/* How many slots of that type the folder's one file has. */
static int read_back(const char *folder, gp_block_type_t type)
{
    gp_run_t run;
    int count = 0;
    assert_int_equal(gp_run_open(folder, NULL, &run), GPUPATH_OK);
    assert_int_equal(gp_file_read(run.files, type, keep, &count), GPUPATH_OK);
    gp_run_close(&run);
    return count;
}

static gp_writer_t *open_in(char *folder)
{
    assert_non_null(mkdtemp(folder));
    return gp_writer_open(&(gp_writer_options_t){
        .folder = folder, .run = "run", .host = "host", .ranks = 1, .limit = 1 << 20});
}

static void write_one(gp_writer_t *writer, gp_receipt_t *receipt)
{
    gp_writer_end(writer, gp_writer_begin(writer, receipt), receipt);
}

/* No two of its bytes are alike. */
static gp_receipt_t filled_receipt(void)
{
    gp_receipt_t receipt;
    for (size_t i = 0; i < sizeof receipt; i++)
        ((uint8_t *)&receipt)[i] = (uint8_t)(100 + i);
    receipt.op = GP_OP_RECV;
    receipt.state = GP_STATE_DONE;
    return receipt;
}

TEST(every_field_comes_back)
{
    char folder[] = "receipts-XXXXXX";
    gp_writer_t *writer = open_in(folder);
    gp_receipt_t receipt = filled_receipt();
    write_one(writer, &receipt);
    gp_writer_close(writer);
    assert_int_equal(read_back(folder, GP_BLOCK_TRANSFERS), 1);
    assert_memory_equal(&last_read, &receipt, sizeof receipt);
    remove_folder(folder);
}

TEST(totals_are_split_by_kind_and_by_nothing_else)
{
#define AT(field) offsetof(gp_receipt_t, field)
    static const size_t kinds[] = {
        AT(peer),      AT(site),        AT(evidence), AT(evidence) + 1, AT(error), AT(flags),
        AT(flags) + 1, AT(memory),      AT(gpu),      AT(peer_gpu),     AT(mover), AT(algorithm),
        AT(link),      AT(link) + 1,    AT(reason),   AT(timing),       AT(delay), AT(state),
        AT(op),        AT(peer_memory), AT(path)};
    static const size_t others[] = {AT(comm), AT(tag), AT(thread), AT(costs), AT(blocked_ns)};
    char folder[] = "receipts-XXXXXX";
    gp_writer_t *writer = open_in(folder);
    const gp_receipt_t plain = {.path = GP_PATH_STAGED, .blocked_ns = 10, .state = GP_STATE_DONE};
    for (size_t i = 0; i < GP_COUNT(kinds) + GP_COUNT(others); i++) {
        gp_receipt_t receipt = plain;
        ((uint8_t *)&receipt)[i < GP_COUNT(kinds) ? kinds[i] : others[i - GP_COUNT(kinds)]]++;
        write_one(writer, &receipt);
    }
    gp_writer_close(writer);
    assert_int_equal(read_back(folder, GP_BLOCK_TOTALS), GP_COUNT(kinds) + 1);
    assert_int_equal(last_read.count, GP_COUNT(others));
    assert_int_equal(last_read.blocked_ns, 10 * GP_COUNT(others) + 1);
    assert_int_equal(last_read.thread + last_read.costs[0], 0);
    remove_folder(folder);
}

static void write_wide_file(const char *folder, uint32_t slot_bytes, const gp_receipt_t *receipt)
{
    enum { SLOT = 128 };
    struct {
        gp_file_header_t header;
        char rest[512 - sizeof(gp_file_header_t)], slots[4][SLOT];
    } file = {
        .header = {
            .version = GP_FILE_VERSION, .header_bytes = 512, .ranks = 1, .slot_bytes = slot_bytes}};
    memcpy(file.header.magic, GP_FILE_MAGIC, sizeof file.header.magic);
    memcpy(file.slots[0], &(gp_block_header_t){GP_BLOCK_TRANSFERS, sizeof file.slots},
           sizeof(gp_block_header_t));
    for (int i = 1; i <= 2; i++) {
        memset(file.slots[i], 0xee, SLOT);
        memcpy(file.slots[i], receipt, offsetof(gp_receipt_t, state));
        file.slots[i][SLOT - 1] = (char)receipt->state;
    }
    char path[64];
    snprintf(path, sizeof path, "%s/run.rank0" GP_FILE_SUFFIX, folder);
    FILE *to = fopen(path, "wb");
    assert_int_equal(fwrite(&file, sizeof file, 1, to), 1);
    assert_int_equal(fclose(to), 0);
}

TEST(fields_that_a_later_writer_adds_are_passed_over)
{
    char folder[] = "receipts-XXXXXX";
    const gp_receipt_t receipt = filled_receipt();
    assert_non_null(mkdtemp(folder));
    write_wide_file(folder, 128, &receipt);
    assert_int_equal(read_back(folder, GP_BLOCK_TRANSFERS), 2);
    assert_memory_equal(&last_read, &receipt, sizeof receipt);

    static const uint32_t impossible[] = {0, sizeof receipt - 1, GP_LARGEST_SLOT + 1};
    for (size_t i = 0; i < GP_COUNT(impossible); i++) {
        gp_run_t run;
        write_wide_file(folder, impossible[i], &receipt);
        assert_int_equal(gp_run_open(folder, NULL, &run), GPUPATH_ERR_INVALID);
        assert_non_null(strstr(gp_cause(), "damaged header"));
    }
    remove_folder(folder);
}

RUN_TESTS(cmocka_unit_test(a_job_of_any_size_keeps_at_most_8_gib_by_default),
          cmocka_unit_test(every_field_comes_back),
          cmocka_unit_test(totals_are_split_by_kind_and_by_nothing_else),
          cmocka_unit_test(fields_that_a_later_writer_adds_are_passed_over),
          cmocka_unit_test(many_blocks_read_back_in_order),
          cmocka_unit_test(a_full_disk_costs_single_receipts_only),
          cmocka_unit_test(totals_that_did_not_fit_are_owned_up_to))
