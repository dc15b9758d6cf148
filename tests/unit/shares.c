/* How --bind divides a node. */
#include "unit.h"

#include "base/status.h"
#include "bind/bind.h"
#include "topology/formats/formats.h"

#include <string.h>

/* Two sockets of four cores, each with two threads. GPU0 and GPU1 are equally near two NICs. */
static const char machine[] = "     GPU0 GPU1 GPU2 GPU3 NIC0 NIC1 NIC2 CPU Affinity NUMA Affinity\n"
                              "GPU0 X    NV4  NV4  NV4  PIX  PIX  SYS  0-3,8-11     0\n"
                              "GPU1 NV4  X    NV4  NV4  PIX  PIX  SYS  0-3,8-11     0\n"
                              "GPU2 NV4  NV4  X    NV4  SYS  SYS  PIX  4-7,12-15    1\n"
                              "GPU3 NV4  NV4  NV4  X    SYS  SYS  NODE 4-7,12-15    1\n"
                              "NIC0 PIX  PIX  SYS  SYS  X    PIX  SYS\n"
                              "NIC1 PIX  PIX  SYS  SYS  PIX  X    SYS\n"
                              "NIC2 SYS  SYS  PIX  NODE SYS  SYS  X\n";

typedef struct job {
    int ranks;
    const char *cpus, *gpus; /* granted; the GPUs as digits, in CUDA's order */
    bool by_rank, nic0_down, own_cores;
} job_t;

/* "GPU/NIC/CPUS" for each rank. */
static const char *shares(job_t job)
{
    static char text[1024];
    gp_topo_t *topo;
    gp_cpus_t granted;
    gp_cpus_t cores[8] = {0};
    int gpus[4];
    const bool usable[] = {!job.nic0_down, true, true};
    assert_int_equal(gp_topo_parse("machine", machine, strlen(machine), &topo), GPUPATH_OK);
    assert_true(gp_cpus_parse_list(job.cpus, &granted));
    gp_grant_t grant = {topo, job.ranks, job.by_rank, gpus, 0, cores, 0, usable, !job.own_cores};
    for (const char *gpu = job.gpus; *gpu; gpu++)
        gpus[grant.gpu_count++] = *gpu - '0';
    for (int core = 0; core < 8; core++) {
        gp_cpus_t *cpus = &cores[grant.core_count];
        gp_cpus_add(cpus, core);
        gp_cpus_add(cpus, core + 8);
        gp_cpus_keep(cpus, &granted);
        grant.core_count += !gp_cpus_empty(cpus);
    }
    *text = '\0';
    for (int rank = 0; rank < job.ranks; rank++) {
        gp_share_t share = gp_share_choose(&grant, rank);
        assert_true(share.ordinal == GP_NONE || gpus[share.ordinal] == share.gpu);
        gp_text_append(text, sizeof text, "%s%d/%d/%s", rank ? " " : "", share.gpu, share.nic,
                       gp_cpus_list(&share.cpus).text);
    }
    gp_topo_destroy(topo);
    return text;
}

#define SHARES(wanted, ...) assert_string_equal(shares((job_t){.ranks = __VA_ARGS__}), wanted)

TEST(each_rank_gets_whole_cores_near_its_gpu)
{
    SHARES("0/0/0-1,8-9 1/1/2-3,10-11 2/2/4-5,12-13 3/2/6-7,14-15", 4, "0-15", "0123");
    SHARES("0/0/0-3,8-11", 1, "0-15", "0123");
    SHARES("0/0/0-1,8-9 1/1/2-3,10-11 2/2/4-7,12-15", 3, "0-15", "3210");
}

TEST(ranks_that_share_a_gpu_spread_over_its_nics)
{
    SHARES("0/0/0,8 0/1/1,9 1/1/2,10 1/0/3,11 2/2/4,12 2/2/5,13 3/2/6,14 3/2/7,15", 8, "0-15",
           "0123");
    SHARES("1/1/0-3,8-11", 1, "0-15", "1"); /* another job may have GPU0, and its NIC */
}

TEST(a_rank_stays_inside_the_grant)
{
    SHARES("1/1/2 3/2/5-6", 2, "2,5-6", "13");
    SHARES("2/2/4-5 3/2/6-7", 2, "4-7", "0123"); /* of GPUs to spare, those near the cores */
    SHARES("0/0/4-5 1/1/6-7", 2, "4-7", "0123", .own_cores = true); /* or two might take one */
    SHARES("0/0/4 1/1/5 2/2/6 3/2/7", 4, "4-7", "0123");
    SHARES("0/0/0 1/1/7 2/2/4-5 3/2/6", 4, "0,4-7", "0123");
    SHARES("0/0/3 0/1/3 0/0/3", 3, "3", "0");
    SHARES("-1/-1/0-1 -1/-1/2-3", 2, "0-3", "");
}

TEST(a_program_that_picks_its_gpu_gets_the_cores_of_that_one)
{
    SHARES("3/2/4-5 0/0/0-3 3/2/6-7", 3, "0-7", "30", .by_rank = true);
}

TEST(a_dead_nic_is_passed_over)
{
    SHARES("0/1/0-1 1/1/2-3", 2, "0-3", "01", .nic0_down = true);
}

RUN_TESTS(cmocka_unit_test(each_rank_gets_whole_cores_near_its_gpu),
          cmocka_unit_test(ranks_that_share_a_gpu_spread_over_its_nics),
          cmocka_unit_test(a_rank_stays_inside_the_grant),
          cmocka_unit_test(a_program_that_picks_its_gpu_gets_the_cores_of_that_one),
          cmocka_unit_test(a_dead_nic_is_passed_over))
