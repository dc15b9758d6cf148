/* Private to this folder. A check starts with a finding that is OK, and says what it saw. */
#ifndef GP_DOCTOR_CHECKS_H
#define GP_DOCTOR_CHECKS_H

#include "doctor/doctor.h"
#include "plan/plan.h"

#define GP_FILE_IS_SILENT "a file does not say; assumed to be in order"

/* Adds to the detail. The gravest verdict stands, with its fix. */
void gp_report(gp_finding_t *finding, gp_verdict_t verdict, const char *fix, const char *format,
               ...) GP_PRINTF(4);
/* The detail if nothing was reported. */
void gp_report_well(gp_finding_t *finding, const char *format, ...) GP_PRINTF(2);

typedef struct gp_names {
    int count;
    char text[200]; /* the first few */
} gp_names_t;

void gp_names_add(gp_names_t *names, const char *format, ...) GP_PRINTF(2);

/* A large message between two GPUs of the node, or from one to its like on another node. */
gp_plan_request_t gp_doctor_request(const gp_patient_t *patient, int from, int to, bool same_node);

void gp_gather(gp_patient_t *patient);

typedef void gp_check_t(const gp_patient_t *patient, gp_finding_t *finding);
gp_check_t gp_check_driver, gp_check_kernels, gp_check_interposer, gp_check_ucx,
    gp_check_peer_memory, gp_check_memlock, gp_check_shm;
gp_check_t gp_check_mpi;
gp_check_t gp_check_gpus, gp_check_mig, gp_check_peer_access, gp_check_nvlink, gp_check_gpu_rdma,
    gp_check_bar1;
gp_check_t gp_check_nics, gp_check_nic_distance, gp_check_pcie_links, gp_check_acs, gp_check_iommu;

#endif
