/* Closing MPI's IPC mappings in its stead, against a driver that only counts. */
#include "engine/taps/ipc.h"
#include "unit.h"

enum { ADDRESS = 4 << 20 };

static const CUipcMemHandle freed = {{1}}, live = {{2}}, next = {{3}};
static int closes;

static CUresult context_current(CUcontext *context)
{
    *context = NULL;
    return CUDA_SUCCESS;
}

static CUresult address_range(CUdeviceptr *base, size_t *bytes, CUdeviceptr address)
{
    *base = address;
    *bytes = 1;
    return CUDA_SUCCESS;
}

static CUresult ipc_close(CUdeviceptr address)
{
    assert_int_equal(address, ADDRESS);
    closes++;
    return CUDA_SUCCESS;
}

static void close_a_stale_one(void)
{
    gp_cu.context_current = context_current;
    gp_cu.address_range = address_range;
    gp_cu.ipc_close = ipc_close;
    closes = 0;
    gp_ipc_opened(&freed, ADDRESS);
    gp_ipc_on_stale(1, &live);
    assert_false(gp_ipc_close_stale());
    gp_ipc_on_stale(1, &freed);
    assert_true(gp_ipc_close_stale());
    assert_int_equal(closes, 1);
}

TEST(a_stale_mapping_is_closed_once)
{
    close_a_stale_one();
    assert_false(gp_ipc_close_stale());
    assert_false(gp_ipc_closing(ADDRESS));
    assert_true(gp_ipc_closing(ADDRESS));
}

TEST(its_late_close_spares_the_next_at_that_address)
{
    close_a_stale_one();
    gp_ipc_opened(&live, ADDRESS);
    assert_false(gp_ipc_closing(ADDRESS));
    assert_false(gp_ipc_refused(&freed));
    assert_int_equal(closes, 1);
    assert_true(gp_ipc_closing(ADDRESS));
}

TEST(unless_mpi_meant_that_one_and_is_refused_twice)
{
    close_a_stale_one();
    gp_ipc_opened(&live, ADDRESS);
    assert_false(gp_ipc_closing(ADDRESS));
    assert_false(gp_ipc_refused(&next));
    assert_true(gp_ipc_refused(&next));
    assert_int_equal(closes, 2);
    assert_false(gp_ipc_closing(ADDRESS));
}

RUN_TESTS(cmocka_unit_test(a_stale_mapping_is_closed_once),
          cmocka_unit_test(its_late_close_spares_the_next_at_that_address),
          cmocka_unit_test(unless_mpi_meant_that_one_and_is_refused_twice))
