#include "unit.h"

#include "transport/gdr/proof.h"

#define GET "flags:0x85 get() into cuda/GPU0 length 2097152 "

TEST(zero_copy_on_the_chosen_port_is_proof)
{
    assert_true(gp_gdr_is_proof(GET "zero-copy rc_verbs/rxe1:1 265.6 MB/s 7527.61 us", "rxe1:1"));
    assert_true(gp_gdr_is_proof(GET "zero-copy dc_mlx5/mlx5_0:1", "mlx5_0:1"));
    assert_true(gp_gdr_is_proof(
        GET "zero-copy 50% on rc_mlx5/mlx5_0:1/path0 and 50% on rc_mlx5/mlx5_0:1/path1 2.0 MB/s",
        "mlx5_0:1"));
}

TEST(nothing_else_is)
{
    static const char *const others[] = {
        "",
        "<no debug info>",
        GET "zero-copy",
        GET "zero-copy cma/memory",
        GET "zero-copy cuda_ipc/cuda",
        GET "zero-copy tcp/mlx5_1:1",
        GET "zero-copy rc_mlx5/mlx5_10:1",
        GET "zero-copy rc_mlx5/mlx5_1:12",
        GET "zero-copy 50% on rc_mlx5/mlx5_1:1 and 50% on rc_mlx5/mlx5_2:1",
        GET "software emulation rc_verbs/mlx5_1:1",
        GET "copy-out rc_verbs/mlx5_1:1",
        GET "rendezvous zero-copy read from remote rc_mlx5/mlx5_1:1",
        GET "stub protocol",
        "get() into host memory length 2097152 zero-copy rc_mlx5/mlx5_1:1",
        "get() into cuda/GPU0 from host length 2097152 zero-copy rc_mlx5/mlx5_1:1",
        "put() from cuda/GPU0 length 2097152 zero-copy rc_mlx5/mlx5_1:1",
    };
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        if (gp_gdr_is_proof(others[i], "mlx5_1:1"))
            fail_msg("\"%s\" was taken for proof", others[i]);
}

RUN_TESTS(cmocka_unit_test(zero_copy_on_the_chosen_port_is_proof),
          cmocka_unit_test(nothing_else_is))
