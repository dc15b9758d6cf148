#include "doctor/checks.h"

#include <stdarg.h>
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
};
_Static_assert(GP_COUNT(checks) <= GP_MOST_FINDINGS, "raise GP_MOST_FINDINGS");

__attribute__((format(printf, 4, 0))) static void
add(char *text, size_t room, const char *separator, const char *format, va_list args)
{
    gp_text_append(text, room, "%s", *text ? separator : "");
    size_t used = strlen(text);
    vsnprintf(text + used, room - used, format, args);
    gp_text_make_printable(text);
}

void gp_report(gp_finding_t *finding, gp_verdict_t verdict, const char *fix, const char *format,
               ...)
{
    va_list args;
    va_start(args, format);
    add(finding->detail, sizeof finding->detail, "; ", format, args);
    va_end(args);
    if (verdict > finding->verdict) {
        finding->verdict = verdict;
        finding->fix = fix;
    }
}

void gp_report_well(gp_finding_t *finding, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (!*finding->detail)
        add(finding->detail, sizeof finding->detail, "", format, args);
    va_end(args);
}

void gp_names_add(gp_names_t *names, const char *format, ...)
{
    enum { MOST_NAMED = 4 };
    va_list args;
    va_start(args, format);
    if (++names->count <= MOST_NAMED) {
        add(names->text, sizeof names->text - 16, ", ", format, args);
    } else {
        char *more = strstr(names->text, " and ");
        *(more ? more : names->text + strlen(names->text)) = '\0';
        gp_text_append(names->text, sizeof names->text, " and %d more", names->count - MOST_NAMED);
    }
    va_end(args);
}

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
