/* libFuzzer's entry: any bytes are refused, or give a machine that can be drawn, planned for and
 * saved. */
#include "output/topo.h"
#include "plan/estimate.h"
#include "tests/unit/round_trip.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count)
{
    gp_subject_t subject = {0};
    if (gp_topo_parse("input", bytes, count, &subject.topo) != GPUPATH_OK)
        return 0;
    const gp_topo_t *topo = subject.topo;
    gp_topo_print_text(&subject);
    free(as_written(gp_topo_write_svg, topo));
    for (int i = 0; i < 2 * topo->gpu_count; i++) {
        gp_plan_request_t request =
            gp_plan_request(&subject.settings, i / 2, topo->gpu_count - 1, 1);
        request.same_node = i % 2;
        request.same_device &= request.same_node;
        free(gp_estimate_path(topo, &request, gp_plan_choose(topo, &request).path, false).hops);
    }
    if (!survives_saving(topo))
        abort();
    gp_topo_destroy(subject.topo);
    return 0;
}
