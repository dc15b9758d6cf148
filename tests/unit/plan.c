#include "unit.h"

#include "base/status.h"
#include "plan/plan.h"

#include <string.h>

/* GPUs 0 and 1 share NVLinks, 2 is on another NUMA node, and NVML cannot see 3 or 4. */
static gp_pci_t pci[] = {
    {GP_PCI_HOST_BRIDGE, 0, GP_NONE, 0, 0}, {GP_PCI_GPU, 1, 0, 0, 0}, {GP_PCI_GPU, 2, 0, 0, 0},
    {GP_PCI_HOST_BRIDGE, 3, GP_NONE, 1, 0}, {GP_PCI_GPU, 4, 3, 1, 0}, {GP_PCI_GPU, 5, 3, 1, 0}};
static gp_gpu_t gpus[] = {
    {.at = {1, 1, 0}, .nic = GP_NONE, .nvlink_known = true, .links_to = {[1] = 2}},
    {.at = {2, 2, 0}, .nic = GP_NONE, .nvlink_known = true, .links_to = {[0] = 2}},
    {.at = {4, 4, 1}, .nic = GP_NONE, .nvlink_known = true, .peer_access = {[1] = GP_NO}},
    {.at = {5, 5, 1}, .nic = GP_NONE},
    {.at = {6, GP_NONE, GP_NONE}, .nic = GP_NONE}};
static const gp_topo_t topo = {
    .pci = pci, .pci_count = GP_COUNT(pci), .gpus = gpus, .gpu_count = GP_COUNT(gpus)};

static gp_plan_request_t between(int from, int to)
{
    return (gp_plan_request_t){.from = {GP_MEMORY_DEVICE, from},
                               .to = {GP_MEMORY_DEVICE, to},
                               .bytes = 1 << 20,
                               .same_node = true,
                               .same_device = from == to,

                               .eager_limit = 1024};
}

/* Plans from one GPU to another, after applying `change` to the request `r`. */
#define PLANS(from, to, change, path_name, code)                     \
    do {                                                             \
        gp_plan_request_t r = between(from, to);                     \
        (void)(change);                                              \
        gp_plan_t plan = gp_plan_choose(&topo, &r);                  \
        assert_string_equal(gp_path_name(plan.path), path_name);     \
        assert_string_equal(code_of(plan.reasons[plan.path]), code); \
    } while (0)

static const char *code_of(gp_reason_t reason)
{
    return gp_reason_info(reason)->code;
}

TEST(the_machine_decides)
{
    PLANS(0, 1, 0, "peer", "nvlink");
    PLANS(0, 0, 0, "peer", "same_gpu");
    PLANS(3, 4, 0, "peer", "peer_access");
    PLANS(0, 2, 0, "staged", "too_far");
    PLANS(0, 2, r.reach = GP_LINK_SYS, "peer", "pcie");
    PLANS(1, 2, r.reach = GP_LINK_SYS, "staged", "no_peer_access");
    PLANS(0, 1, r.peer_access = GP_NO, "staged", "no_peer_access");
    PLANS(0, 0, r.same_device = false, "staged", "mig");
    PLANS(0, 1, (r.same_node = false, r.same_machine = true), "staged", "other_namespace");
    PLANS(0, 1, r.same_node = false, "staged", "no_nic");
    PLANS(0, 1, r.same_process = true, "staged", "same_process");
    PLANS(0, 1, r.failure = GP_REASON_OPEN_FAILED, "staged", "ipc_open_failed");
}

TEST(memory_and_size_decide)
{
    PLANS(0, 1, r.bytes = 0, "host", "empty");
    PLANS(0, 1, r.bytes = 1024, "staged", "small_message");
    PLANS(0, 1, r.bytes = 1025, "peer", "nvlink");
    PLANS(0, 1, r.from.memory = r.to.memory = GP_MEMORY_PINNED, "host", "host_buffer");
    PLANS(0, 1, r.from.memory = GP_MEMORY_PAGEABLE, "staged", "host_sender");
    PLANS(0, 1, r.to.memory = GP_MEMORY_PINNED, "staged", "host_receiver");
    PLANS(0, 1, r.from.memory = GP_MEMORY_POOL, "peer", "copied_aside");
    PLANS(0, 1, r.to.memory = GP_MEMORY_POOL, "peer", "nvlink");
    PLANS(0, 1, r.from.memory = GP_MEMORY_VMM, "peer", "copied_aside");
    PLANS(0, 1, (r.from.memory = GP_MEMORY_VMM, r.shared = GP_YES), "peer", "nvlink");
    PLANS(0, 1, r.shared = GP_NO, "peer", "new_allocation");
    PLANS(0, 1, r.from.memory = GP_MEMORY_MANAGED, "peer", "copied_aside");
    PLANS(0, 1, r.to.memory = GP_MEMORY_MANAGED, "peer", "nvlink");
}

TEST(a_preference_holds_only_where_it_is_possible)
{
    PLANS(0, 1, r.preferred = GP_PATH_STAGED, "staged", "requested");
    PLANS(0, 1, r.preferred = GP_PATH_GDR, "peer", "nvlink");
    PLANS(0, 2, r.preferred = GP_PATH_PEER, "peer", "requested");
    PLANS(1, 2, r.preferred = GP_PATH_PEER, "staged", "no_peer_access");
    PLANS(0, 1, (r.preferred = GP_PATH_PEER, r.bytes = 8), "peer", "nvlink");
}

TEST(measured_costs_decide)
{
    const gp_costs_t slow_peer = {.ns = {147000, 20000}};
    const gp_costs_t near_tie = {.ns = {21000, 20000}};
    const gp_costs_t tie_when_staging = {.ns = {20000, 21000}, .in_use = GP_CANDIDATE_STAGED};
    const gp_costs_t trial = {.ns = {20000, 90000}, .tried = GP_CANDIDATE_STAGED, .on_trial = true};
    PLANS(0, 0, r.costs = &slow_peer, "staged", "measured_faster");
    PLANS(0, 0, r.costs = &near_tie, "peer", "same_gpu");
    PLANS(0, 0, r.costs = &tie_when_staging, "staged", "measured_faster");
    PLANS(0, 0, r.costs = &trial, "staged", "trial");
    PLANS(0, 0, (r.costs = &slow_peer, r.preferred = GP_PATH_PEER), "peer", "same_gpu");
    PLANS(0, 2, r.costs = &slow_peer, "staged", "too_far");
}

TEST(every_path_gets_a_reason)
{
    for (unsigned i = 0; i < 6 * 6 * 5 * 5 * 2 * 3; i++) {
        gp_plan_request_t r = between(0, (int)(i / 36 % 5));
        r.from.memory = GP_MEMORY_PAGEABLE + i % 6;
        r.to.memory = GP_MEMORY_PAGEABLE + i / 6 % 6;
        r.preferred = i / 180 % 5;
        r.same_node = i / 900 % 2;
        r.bytes = (uint64_t)(i / 1800) * 1000;
        gp_plan_t plan = gp_plan_choose(&topo, &r);
        assert_int_not_equal(plan.path, GP_PATH_GDR);
        for (int path = GP_PATH_HOST; path < GP_PATH_COUNT; path++)
            assert_int_not_equal(plan.reasons[path], GP_REASON_NONE);
    }
}

/* Receipts store the numbers, and people's scripts match the codes. */
TEST(released_reasons_keep_their_numbers)
{
    static const char *const released[] = {"unknown",
                                           "host_buffer",
                                           "empty",
                                           "host_sender",
                                           "host_receiver",
                                           "small_message",
                                           "buffered",
                                           "requested",
                                           "nvlink",
                                           "pcie",
                                           "same_gpu",
                                           "peer_access",
                                           "other_node",
                                           "too_far",
                                           "no_peer_access",
                                           "mig",
                                           "same_process",
                                           "pool_memory",
                                           "vmm_memory",
                                           "managed_memory",
                                           "ipc_export_failed",
                                           "ipc_open_failed",
                                           "peer_copy_failed",
                                           "receiver_late",
                                           "foreign_comm",
                                           "same_node",
                                           "no_gdr",
                                           "device_buffer",
                                           "peer_faster",
                                           "nic_near",
                                           "gdr_faster",
                                           "no_nic",
                                           "gpu_without_gdr",
                                           "nic_too_far",
                                           "slow_gdr_read",
                                           "no_peer_memory",
                                           "no_ucx",
                                           "ucx_too_old",
                                           "ucx_without_cuda",
                                           "nic_unusable",
                                           "registration_refused",
                                           "nic_unreachable",
                                           "rdma_failed",
                                           "gdr_unproven",
                                           "unregistrable_memory",
                                           "other_namespace",
                                           "no_scratch",
                                           "no_kernel",
                                           "small_collective",
                                           "no_gpu_algorithm",
                                           "cpu_operation",
                                           "measured_faster",
                                           "trial",
                                           "copied_aside"};
    for (unsigned i = 0; i < GP_COUNT(released); i++)
        assert_string_equal(code_of(i), released[i]);
    for (unsigned i = 0; i < GP_REASON_COUNT; i++)
        assert_non_null(gp_reason_info(i)->text);
    assert_string_equal(code_of(255), "unknown");
}

RUN_TESTS(cmocka_unit_test(the_machine_decides), cmocka_unit_test(memory_and_size_decide),
          cmocka_unit_test(a_preference_holds_only_where_it_is_possible),
          cmocka_unit_test(measured_costs_decide), cmocka_unit_test(every_path_gets_a_reason),
          cmocka_unit_test(released_reasons_keep_their_numbers))
