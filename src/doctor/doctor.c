#include "doctor/checks.h"

#include <string.h>

static const struct {
    const char *name;
    gp_check_t *run;
    unsigned paths;
    bool needs_machine; /* no file holds the answer */
    bool tunes_gdr;     /* its fix does nothing unless the GPUs and NICs are fit for gdr */
} checks[] = {
    {"driver", gp_check_driver, GP_ON_ALL, true, false},
    {"interposer", gp_check_interposer, GP_ON_ALL, true, false},
    {"gpus", gp_check_gpus, GP_ON_ALL, false, false},
    {"kernels", gp_check_kernels, GP_ON_ALL, true, false},
    {"mig", gp_check_mig, GP_ON_PEER, true, false},
    {"peer_access", gp_check_peer_access, GP_ON_PEER, false, false},
    {"nvlink", gp_check_nvlink, GP_ON_PEER, false, false},
    {"pcie_links", gp_check_pcie_links, GP_ON_ALL, false, false},
    {"acs", gp_check_acs, GP_ON_PEER | GP_ON_GDR, true, false},
    {"iommu", gp_check_iommu, GP_ON_PEER | GP_ON_GDR, true, false},
    {"shm", gp_check_shm, GP_ON_ALL, true, false},
    {"gpu_rdma", gp_check_gpu_rdma, GP_ON_GDR, false, false},
    {"nics", gp_check_nics, GP_ON_GDR, false, false},
    {"nic_distance", gp_check_nic_distance, GP_ON_GDR, false, true},
    {"peer_memory", gp_check_peer_memory, GP_ON_GDR, false, true},
    {"ucx", gp_check_ucx, GP_ON_GDR, true, true},
    {"bar1", gp_check_bar1, GP_ON_GDR, true, true},
    {"memlock", gp_check_memlock, GP_ON_GDR, true, false},
    {"mpi", gp_check_mpi, 0, true, false},
};
_Static_assert(GP_COUNT(checks) <= GP_MOST_FINDINGS, "raise GP_MOST_FINDINGS");

int gp_doctor_examine(gp_patient_t *patient, gp_finding_t findings[GP_MOST_FINDINGS])
{
    const char *lacking = patient->topo->nic_count ? NULL : "an RDMA NIC";
    if (patient->live)
        gp_gather(patient);
    for (size_t i = 0; i < GP_COUNT(checks); i++) {
        gp_finding_t *finding = &findings[i];
        *finding = (gp_finding_t){.check = checks[i].name, .paths = checks[i].paths};
        if (checks[i].needs_machine && !patient->live)
            gp_report(finding, GP_VERDICT_UNKNOWN, NULL, GP_FILE_IS_SILENT);
        else
            checks[i].run(patient, finding);
        if (checks[i].run == gp_check_gpu_rdma && finding->blocks &&
            finding->verdict == GP_VERDICT_WARNING)
            lacking = "GPUs that have GPUDirect RDMA";
        if (checks[i].tunes_gdr && lacking && finding->verdict >= GP_VERDICT_WARNING) {
            finding->verdict = GP_VERDICT_WARNING;
            snprintf(finding->fix, sizeof finding->fix, "none helps without %s", lacking);
        }
    }
    return GP_COUNT(checks);
}

gp_answer_t gp_doctor_path_works(const gp_finding_t *findings, int count, gp_path_t path,
                                 const gp_finding_t **cause)
{
    *cause = NULL;
    for (const gp_finding_t *finding = findings; finding < findings + count; finding++) {
        if (!(finding->paths & 1U << path) || !finding->blocks)
            continue;
        if (finding->verdict != GP_VERDICT_UNKNOWN) {
            *cause = finding;
            return GP_NO;
        }
        *cause = *cause ? *cause : finding;
    }
    return *cause ? GP_UNKNOWN : GP_YES;
}
