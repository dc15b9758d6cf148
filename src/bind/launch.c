/* What the launcher says of this rank, and which CPUs the job was granted. A rank goes beyond the
 * CPUs that it was started on only where they are known to be its slice of a larger grant. */
#include "base/status.h"
#include "bind/bind.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_RANKS = 8192 };

static gpupath_status_t read_number(const char *variable, int least, int most, int *number)
{
    const char *text = getenv(variable);
    uint64_t value;
    if (!text || !gp_number_parse(text, false, &value) || value < (uint64_t)least ||
        value > (uint64_t)most)
        return gp_fail(GPUPATH_ERR_INVALID,
                       "cannot bind: %s is \"%s\", and should be a number from %d to %d", variable,
                       text ? text : "", least, most);
    *number = (int)value;
    return GPUPATH_OK;
}

/* "4(x2),3" is four tasks on each of two nodes, and three on the third. */
static gpupath_status_t read_slurm_ranks(int *ranks)
{
    const char *variable =
        getenv("SLURM_STEP_TASKS_PER_NODE") ? "SLURM_STEP_TASKS_PER_NODE" : "SLURM_TASKS_PER_NODE";
    const char *text = getenv(variable);
    int node = 0;
    if (getenv("SLURM_NODEID") && read_number("SLURM_NODEID", 0, INT32_MAX, &node) != GPUPATH_OK)
        return GPUPATH_ERR_INVALID;
    if (!text)
        return read_number(getenv("SLURM_NTASKS_PER_NODE") ? "SLURM_NTASKS_PER_NODE"
                                                           : "SLURM_NTASKS",
                           1, MOST_RANKS, ranks);
    unsigned long skip = (unsigned long)node;
    for (char *at = (char *)text; *at; at += *at == ',') {
        unsigned long tasks = strtoul(at, &at, 10);
        unsigned long nodes = 1;
        if (strncmp(at, "(x", 2) == 0) {
            nodes = strtoul(at + 2, &at, 10);
            at += *at == ')';
        }
        if (!tasks || tasks > MOST_RANKS || (*at && *at != ','))
            break;
        if (skip < nodes) {
            *ranks = (int)tasks;
            return GPUPATH_OK;
        }
        skip -= nodes;
    }
    return gp_fail(GPUPATH_ERR_INVALID, "cannot bind: %s is \"%s\", which has no count for node %d",
                   variable, text, node);
}

/* srun lists the masks of all its tasks on the node. */
static void read_slurm_grant(gp_launch_t *launch)
{
    const char *list = getenv("SLURM_CPU_BIND_LIST");
    const char *binding = getenv("SLURM_TRES_BIND");
    const char *type = getenv("SLURM_CPU_BIND_TYPE"); /* with others, the list is not of masks */
    char *masks = gp_text_copy(list && (!type || strstr(type, "mask_cpu")) ? list : "");
    gp_cpus_t all = {0};
    bool listed = false;
    char *rest = masks;
    for (const char *mask; (mask = strsep(&rest, ",")) && *mask;) {
        gp_cpus_t cpus = {0};
        gp_cpus_parse_mask(mask, &cpus);
        gp_cpus_join(&all, &cpus);
        listed |= gp_cpus_equal(&cpus, &launch->cpus);
    }
    free(masks);
    launch->own_gpus =
        launch->ranks > 1 && (getenv("SLURM_GPUS_PER_TASK") || getenv("SLURM_NTASKS_PER_GPU") ||
                              getenv("SLURM_GPU_BIND") || binding);
    const char *how = binding ? binding : getenv("SLURM_GPU_BIND");
    if (how && (strstr(how, "none") || (binding && !strstr(binding, "gpu"))))
        launch->own_gpus = false;
    /* Ranks that see different GPUs cannot agree on shares, so each stays where srun put it. */
    if (listed && !launch->own_gpus)
        launch->cpus = all;
    bool common = !list || !*list || (listed && gp_cpus_equal(&all, &launch->cpus));
    launch->sharing = common ? GP_CPUS_COMMON : GP_CPUS_OWN;
}

static size_t read_process(pid_t process, const char *file, char *text, size_t room)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", (int)process, file);
    FILE *from = fopen(path, "re");
    size_t bytes = from ? fread(text, 1, room - 1, from) : 0;
    if (from)
        fclose(from);
    text[bytes] = '\0';
    return bytes;
}

/* Wrapper scripts may stand between it and this process. 0 if there is none. */
static pid_t find_launcher(void)
{
    static const char *const names[] = {"(mpirun",   "(mpiexec", "(orterun", "(orted)",
                                        "(prterun)", "(prted)",  "(prte)",   "(hydra_pmi_proxy)"};
    char stat[512];
    for (pid_t process = getppid();
         process > 0 && read_process(process, "stat", stat, sizeof stat);) {
        for (size_t i = 0; i < GP_COUNT(names); i++)
            if (strstr(stat, names[i]))
                return process;
        const char *name_end = strrchr(stat, ')'); /* "PID (NAME) STATE PARENT ..." */
        process = name_end && strlen(name_end) > 4 ? (pid_t)strtol(name_end + 4, NULL, 10) : 0;
    }
    return 0;
}

/* Open MPI binds ranks unasked, knowing nothing of GPUs. Any other binding is someone's choice. */
static bool is_bound_by_default(pid_t launcher)
{
    static const char *const settings[] = {"OMPI_MCA_hwloc_base_binding_policy",
                                           "OMPI_MCA_hwloc_base_cpu_set",
                                           "OMPI_MCA_hwloc_base_cpu_list",
                                           "OMPI_MCA_rmaps_rank_file_path",
                                           "OMPI_MCA_orte_rankfile",
                                           "PRTE_MCA_hwloc_default_binding_policy",
                                           "PRTE_MCA_hwloc_default_cpu_list"};
    static const char *const options[] = {"bind-to",  "cpu-set", "cpu-list", "pe-list",
                                          "rankfile", "pe=",     "taskset",  "numactl"};
    char command[16384];
    size_t bytes = read_process(launcher, "cmdline", command, sizeof command);
    for (size_t i = 0; i < GP_COUNT(settings); i++)
        if (getenv(settings[i]))
            return false;
    for (const char *word = command; word < command + bytes; word += strlen(word) + 1)
        for (size_t i = 0; i < GP_COUNT(options); i++)
            if (strcasestr(word, options[i]))
                return false;
    /* Release 4 says when it has bound a rank. Release 5 does not, and only mpirun has the options.
     */
    read_process(launcher, "comm", command, sizeof command);
    return getenv("OMPI_MCA_orte_bound_at_launch") || strcmp(command, "prterun\n") == 0;
}

static void read_mpirun_grant(gp_launch_t *launch)
{
    pid_t launcher = find_launcher();
    gp_cpus_t all = {0};
    if (!launcher || sched_getaffinity(launcher, sizeof all, (cpu_set_t *)(void *)all.words) != 0)
        return;
    if (is_bound_by_default(launcher))
        launch->cpus = all;
    launch->sharing = gp_cpus_equal(&all, &launch->cpus) ? GP_CPUS_COMMON : GP_CPUS_OWN;
}

gpupath_status_t gp_launch_read(const gp_cpus_t *affinity, gp_launch_t *launch)
{
    /* mpirun's come first: inside an allocation, Slurm's describe mpirun's own daemon. */
    static const char *const variables[][2] = {
        {"OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"},
        {"MPI_LOCALRANKID", "MPI_LOCALNRANKS"},
        {"MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_SIZE"},
        {"PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE"}};
    *launch = (gp_launch_t){.ranks = 1, .cpus = *affinity};
    for (size_t i = 0; i < GP_COUNT(variables); i++) {
        if (!getenv(variables[i][0]))
            continue;
        if (read_number(variables[i][1], 1, MOST_RANKS, &launch->ranks) != GPUPATH_OK)
            return GPUPATH_ERR_INVALID;
        read_mpirun_grant(launch);
        return read_number(variables[i][0], 0, launch->ranks - 1, &launch->rank);
    }
    /* A batch script has a rank's variables too, though it is alone. */
    bool in_script = getenv("SLURM_JOB_ID") && !getenv("SLURM_STEP_ID") &&
                     !getenv("SLURM_STEP_TASKS_PER_NODE") && getenv("SLURM_LOCALID") &&
                     strcmp(getenv("SLURM_LOCALID"), "0") == 0;
    if (!getenv("SLURM_LOCALID") || in_script)
        return GPUPATH_OK;
    if (read_slurm_ranks(&launch->ranks) != GPUPATH_OK)
        return GPUPATH_ERR_INVALID;
    read_slurm_grant(launch);
    return read_number("SLURM_LOCALID", 0, launch->ranks - 1, &launch->rank);
}
