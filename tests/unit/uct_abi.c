#include "config.h"

#include "unit.h"

#include "engine/taps/uct_abi.h"

#if HAVE_UCX
#include <uct/api/uct.h>

#define OPERATION(name)                                               \
    {                                                                 \
        offsetof(gp_uct_ops_t, name), offsetof(uct_iface_ops_t, name) \
    }

TEST(declarations_match_uct_h)
{
    static const size_t pairs[][2] = {
        {0, offsetof(struct uct_iface, ops)},
        {0, offsetof(struct uct_ep, iface)},
        OPERATION(ep_put_short),
        OPERATION(ep_put_bcopy),
        OPERATION(ep_put_zcopy),
        OPERATION(ep_get_short),
        OPERATION(ep_get_zcopy),
        OPERATION(ep_am_bcopy),
        OPERATION(ep_am_zcopy),
        {sizeof(gp_uct_status_t), sizeof(ucs_status_t)},
        {sizeof(gp_uct_iov_t), sizeof(uct_iov_t)},
        {offsetof(gp_uct_iov_t, length), offsetof(uct_iov_t, length)},
        {offsetof(gp_uct_iov_t, count), offsetof(uct_iov_t, count)},
        {GP_UCT_OPENS_DEVICE, UCT_IFACE_OPEN_MODE_DEVICE},
        {offsetof(gp_uct_parameters_t, open_mode), offsetof(uct_iface_params_t, open_mode)},
        {offsetof(gp_uct_parameters_t, transport),
         offsetof(uct_iface_params_t, mode.device.tl_name)},
        {offsetof(gp_uct_parameters_t, device), offsetof(uct_iface_params_t, mode.device.dev_name)},
    };
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++)
        assert_int_equal(pairs[i][0], pairs[i][1]);
}

RUN_TESTS(cmocka_unit_test(declarations_match_uct_h))
#else
#include <stdio.h>

int main(void)
{
    puts("1..1\nok 1 - declarations_match_uct_h # SKIP UCX's headers were not found");
    return 0;
}
#endif
