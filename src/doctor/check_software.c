/* The driver, the libraries and the limits that the system sets. */
#include "config.h"

#include "base/child.h"
#include "base/sysfile.h"
#include "doctor/checks.h"
#include "loader/engines.h"
#include "plan/plan.h"
#include "plan/reason.h"
#include "topology/cards.h"
#include "topology/ports.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* "1.14.1" is 1014. */
static unsigned long release_of(const char *version)
{
    char *dot;
    unsigned long major = strtoul(version, &dot, 10);
    return 1000 * major + (*dot == '.' ? strtoul(dot + 1, NULL, 10) : 0);
}

void gp_check_driver(const gp_patient_t *patient, gp_finding_t *finding)
{
    const gp_device_probe_t *probe = &patient->probe;
    gp_sysfile_t module = gp_sysfile_read(gp_syspath("/sys/module/nvidia/version"));
    module.text[strcspn(module.text, "\n")] = '\0';
    finding->blocks = true;
    if (!probe->loaded && !probe->stuck)
        gp_report(finding, GP_VERDICT_PROBLEM,
                  "install the NVIDIA driver; start a container with its runtime's GPU option",
                  "%s", probe->problem);
    else if (probe->error == GP_DEVICE_PROBE_NO_FABRIC)
        gp_report(finding, GP_VERDICT_PROBLEM,
                  "start nvidia-fabricmanager, of the driver's own version", "%s", probe->problem);
    else if (probe->stuck || (probe->error && probe->error != GP_DEVICE_PROBE_NO_DEVICE))
        gp_report(finding, GP_VERDICT_PROBLEM,
                  "look for NVRM lines in the kernel's log; after a driver upgrade, reboot", "%s",
                  probe->problem);
    else if (probe->version < 12000)
        gp_report(finding, GP_VERDICT_PROBLEM, "install driver 525 or later",
                  "the driver supports CUDA %d.%d, and gpupath needs 12", probe->version / 1000,
                  probe->version % 1000 / 10);
    else
        finding->blocks = false;
    if (*module.text && *patient->driver_version &&
        strcmp(module.text, patient->driver_version) != 0)
        gp_report(finding, GP_VERDICT_PROBLEM, "reboot, or reload the nvidia modules",
                  "the kernel module is %.40s, and the libraries are %s", module.text,
                  patient->driver_version);
    if (probe->loaded && *patient->topo->nvml_problem)
        gp_report(finding, GP_VERDICT_WARNING,
                  "install the driver's libnvidia-ml; after a driver upgrade, reboot",
                  "without NVML, links are unknown: %s", patient->topo->nvml_problem);
    gp_report_well(finding, "%s, for CUDA %d.%d",
                   *patient->driver_version ? patient->driver_version : "version unknown",
                   probe->version / 1000, probe->version % 1000 / 10);
}

void gp_check_kernels(const gp_patient_t *patient, gp_finding_t *finding)
{
#define WITHOUT ", so datatypes are copied block by block and the CPU reduces"
    const gp_device_probe_t *probe = &patient->probe;
    if (!probe->kernels.image)
        gp_report(finding, GP_VERDICT_WARNING, "build gpupath where nvcc is found",
                  "gpupath was built without its kernels" WITHOUT);
    else if (probe->kernels.load == GP_NO)
        gp_report(finding, GP_VERDICT_PROBLEM,
                  "build gpupath with an nvcc that knows this GPU, and is no newer than its driver",
                  "gpupath's kernels do not load" WITHOUT ": %s", probe->kernels.error);
    else if (probe->kernels.load == GP_UNKNOWN)
        gp_report(finding, GP_VERDICT_UNKNOWN, NULL, "no GPU was free to try them on");
    gp_report_well(finding, "they load on each kind of GPU here");
}

typedef struct trial {
    const char *libraries;
    char problem[300];
} trial_t;

static void load_interposer(void *data)
{
    trial_t *trial = data;
    if (!dlopen(gp_text_format("%s/" GP_INTERPOSER, trial->libraries), RTLD_NOW))
        snprintf(trial->problem, sizeof trial->problem, "%s", dlerror());
}

static void add_engine(const char *abi, const char *serves, void *names)
{
    (void)abi;
    gp_names_add(names, "%s", serves);
}

void gp_check_interposer(const gp_patient_t *patient, gp_finding_t *finding)
{
    trial_t trial = {.libraries = patient->libraries};
    gp_names_t served = {0};
    if (!trial.libraries)
        snprintf(trial.problem, sizeof trial.problem, "libgpupath-mpi is not beside this program");
    else if (gp_child_run(load_interposer, &trial, sizeof trial, 30) != GPUPATH_OK)
        snprintf(trial.problem, sizeof trial.problem, "loading libgpupath-mpi: %s", gp_cause());
    else if (!*trial.problem && !gp_engines_list(trial.libraries, add_engine, &served))
        snprintf(trial.problem, sizeof trial.problem, "libgpupath-mpi has no engine for any MPI");
    finding->blocks = *trial.problem;
    if (*trial.problem)
        gp_report(finding, GP_VERDICT_PROBLEM, "install gpupath again", "%s", trial.problem);
    gp_report_well(finding, "gpupath " PACKAGE_VERSION " loads, and serves %s", served.text);
}

static bool has_only_efa(const gp_topo_t *topo)
{
    int efas = 0;
    for (int nic = 0; nic < topo->nic_count; nic++)
        efas += gp_nic_is_efa(&topo->nics[nic]);
    return efas && efas == topo->nic_count;
}

void gp_check_ucx(const gp_patient_t *patient, gp_finding_t *finding)
{
    static const char fix[] =
        "install UCX 1.16 or later, built --with-cuda, and put it on the library path";
    const char *version = patient->ucx.version;
    if (*patient->ucx.problem)
        gp_report(finding, GP_VERDICT_PROBLEM, fix, "%s", patient->ucx.problem);
    else if (*patient->ucx.cuda_problem)
        gp_report(finding, GP_VERDICT_PROBLEM, fix, "UCX %s in %s %s", version, patient->ucx.folder,
                  patient->ucx.cuda_problem);
    else if (release_of(version) < GP_OLDEST_UCX)
        gp_report(finding, GP_VERDICT_PROBLEM, fix,
                  "UCX %s is too old to be trusted with GPU memory", version);
    else if (release_of(version) < 1020 && has_only_efa(patient->topo))
        gp_report(finding, GP_VERDICT_WARNING, "install UCX 1.20 or later, built --with-cuda",
                  "UCX %s cannot use EFA, and the NICs are named like it", version);
#if !HAVE_UCX
    gp_report(finding, GP_VERDICT_PROBLEM, gp_reason_info(GP_REASON_NO_GDR)->fix, "%s",
              gp_reason_info(GP_REASON_NO_GDR)->text);
#endif
    finding->blocks = finding->verdict != GP_VERDICT_OK;
    gp_report_well(finding, "UCX %s with CUDA, in %s", version, patient->ucx.folder);
}

/* NCCL's dump says whether each NIC could register GPU memory. */
static void check_recorded_nics(const gp_topo_t *topo, gp_finding_t *finding)
{
    gp_names_t unable = {0};
    int able = 0;
    for (int nic = 0; nic < topo->nic_count; nic++) {
        able += topo->nics[nic].rdma == GP_YES;
        if (topo->nics[nic].rdma == GP_NO)
            gp_names_add(&unable, "NIC%d", nic);
    }
    finding->blocks = unable.count && unable.count == topo->nic_count;
    if (unable.count)
        gp_report(finding, GP_VERDICT_WARNING, "run `modprobe nvidia-peermem` on that machine",
                  "GPU memory could not be registered with %s", unable.text);
    else if (!able)
        gp_report(finding, GP_VERDICT_UNKNOWN, NULL, GP_FILE_IS_SILENT);
    gp_report_well(finding, "the NICs could register GPU memory");
}

void gp_check_peer_memory(const gp_patient_t *patient, gp_finding_t *finding)
{
    const gp_device_probe_t *probe = &patient->probe;
    if (!patient->live) {
        check_recorded_nics(patient->topo, finding);
        return;
    }
    if (gp_peer_memory_is_loaded()) {
        gp_report_well(finding, "a peer-memory module is loaded");
        return;
    }
    gp_answer_t exports = probe->count ? GP_YES : GP_UNKNOWN;
    for (int i = 0; i < probe->count; i++)
        exports =
            exports == GP_NO || probe->gpus[i].dma_buf == GP_YES ? exports : probe->gpus[i].dma_buf;
    gp_answer_t kernel = gp_kernel_has_dma_buf();
    const char *lack = exports == GP_NO  ? "the driver does not offer it"
                       : kernel == GP_NO ? "it needs Linux 5.12"
                                         : NULL;
    /* The open kernel modules drive only Turing and later. */
    int capability = patient->topo->gpu_count ? patient->topo->gpus[0].capability : 0;
    finding->blocks = exports != GP_YES || kernel != GP_YES;
    if (!gp_sysfile_exists(gp_syspath("/sys/module")) && finding->blocks)
        gp_report(finding, GP_VERDICT_UNKNOWN, NULL, "/sys/module cannot be read");
    else if (lack)
        gp_report(
            finding, GP_VERDICT_PROBLEM,
            capability && capability < 75
                ? "run `modprobe nvidia-peermem`"
                : "run `modprobe nvidia-peermem`; or for DMA-BUF, use NVIDIA's open kernel modules "
                  "and Linux 5.12 or later",
            "nvidia-peermem is not loaded, and DMA-BUF cannot stand in: %s", lack);
    else if (finding->blocks)
        gp_report(finding, GP_VERDICT_UNKNOWN, NULL,
                  "nvidia-peermem is not loaded, and whether DMA-BUF works cannot be read");
    gp_report_well(finding, "the driver offers DMA-BUF");
}

void gp_check_memlock(const gp_patient_t *patient, gp_finding_t *finding)
{
    static const char label[] = "Max locked memory";
    gp_sysfile_t limits = gp_sysfile_read(gp_syspath("/proc/self/limits"));
    const char *limit = strstr(limits.text, label);
    if (!limit) {
        gp_report(finding, GP_VERDICT_UNKNOWN, NULL, "/proc/self/limits cannot be read");
        return;
    }
    limit += strlen(label) + strspn(limit + strlen(label), " ");
    uint64_t bytes = *limit == 'u' ? UINT64_MAX : strtoull(limit, NULL, 10);
    /* A NIC's queues alone can exceed the usual default of 8 MiB. */
    if (bytes < UINT64_C(16) << 30)
        gp_report(finding,
                  bytes <= 64 << 20 && patient->topo->nic_count ? GP_VERDICT_PROBLEM
                                                                : GP_VERDICT_WARNING,
                  "make it unlimited: `ulimit -l`, limits.conf, LimitMEMLOCK for slurmd, or "
                  "--ulimit memlock=-1 for a container",
                  "a process may lock %s, which bounds what a NIC can register",
                  gp_size_name(bytes).text);
    gp_report_well(finding, "%s", bytes == UINT64_MAX ? "unlimited" : gp_size_name(bytes).text);
}

void gp_check_shm(const gp_patient_t *patient, gp_finding_t *finding)
{
    static const char fix[] = "mount a writable tmpfs of 1 GiB or more there; for a container, "
                              "--shm-size=1g or --ipc=host";
    gp_syspath_t path = gp_syspath("/dev/shm");
    struct statvfs space;
    (void)patient;
    if (statvfs(path.text, &space) != 0 || access(path.text, W_OK) != 0) {
        gp_report(finding, GP_VERDICT_PROBLEM, fix, "/dev/shm, which MPI and CUDA IPC use: %s",
                  strerror(errno));
        return;
    }
    uint64_t room = (uint64_t)space.f_bavail * space.f_frsize;
    if (space.f_blocks && room < 512 << 20) /* a tmpfs without a limit has no blocks */
        gp_report(finding, GP_VERDICT_WARNING, fix,
                  "/dev/shm has %s free, and MPI takes some for each rank",
                  gp_size_name(room).text);
    gp_report_well(finding, "/dev/shm has %s free",
                   space.f_blocks ? gp_size_name(room).text : "all memory");
}
