#include "doctor/checks.h"

#include <string.h>

static const struct {
    const char *name;
    gp_check_t *run;
    unsigned paths;
    bool needs_machine; /* no file holds the answer */
} checks[] = {
    {"driver", gp_check_driver, GP_ON_ALL, true},
    {"interposer", gp_check_interposer, GP_ON_ALL, true},
    {"gpus", gp_check_gpus, GP_ON_ALL, false},
    {"kernels", gp_check_kernels, GP_ON_ALL, true},
    {"mig", gp_check_mig, GP_ON_PEER, true},
    {"peer_access", gp_check_peer_access, GP_ON_PEER, false},
    {"nvlink", gp_check_nvlink, GP_ON_PEER, false},
    {"pcie_links", gp_check_pcie_links, GP_ON_ALL, false},
    {"acs", gp_check_acs, GP_ON_PEER | GP_ON_GDR, true},
    {"iommu", gp_check_iommu, GP_ON_PEER | GP_ON_GDR, true},
    {"shm", gp_check_shm, GP_ON_ALL, true},
    {"gpu_rdma", gp_check_gpu_rdma, GP_ON_GDR, false},
    {"nics", gp_check_nics, GP_ON_GDR, false},
    {"nic_distance", gp_check_nic_distance, GP_ON_GDR, false},
    {"peer_memory", gp_check_peer_memory, GP_ON_GDR, false},
    {"ucx", gp_check_ucx, GP_ON_GDR, true},
    {"bar1", gp_check_bar1, GP_ON_GDR, true},
    {"memlock", gp_check_memlock, GP_ON_GDR, true},
    {"mpi", gp_check_mpi, 0, true},
};
_Static_assert(GP_COUNT(checks) <= GP_MOST_FINDINGS, "raise GP_MOST_FINDINGS");

int gp_doctor_examine(gp_patient_t *patient, gp_finding_t findings[GP_MOST_FINDINGS])
{
    if (patient->live)
        gp_gather(patient);
    for (size_t i = 0; i < GP_COUNT(checks); i++) {
        findings[i] = (gp_finding_t){.check = checks[i].name, .paths = checks[i].paths};
        if (checks[i].needs_machine && !patient->live)
            gp_report(&findings[i], GP_VERDICT_UNKNOWN, NULL, GP_FILE_IS_SILENT);
        else
            checks[i].run(patient, &findings[i]);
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
