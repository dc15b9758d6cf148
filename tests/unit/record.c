#include "unit.h"

#include "record/reader.h"
#include "record/writer.h"

#include <stdlib.h>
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

RUN_TESTS(cmocka_unit_test(many_blocks_read_back_in_order),
          cmocka_unit_test(a_full_disk_costs_single_receipts_only),
          cmocka_unit_test(totals_that_did_not_fit_are_owned_up_to))
