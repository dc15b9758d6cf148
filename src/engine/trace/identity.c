#include "config.h"

#include "engine/trace/identity.h"

#include "base/status.h"
#include "engine/core/job.h"

#include <stdlib.h>
#include <unistd.h>

enum { LONGEST_VALUE = 4096 };

static void read_first(const char *const *variables, char *into, size_t room)
{
    for (const char *value; *variables && !*into; variables++)
        if ((value = getenv(*variables)))
            snprintf(into, room, "%s", value);
}

gp_job_id_t gp_job_id(void)
{
    static const char *const jobs[] = {"SLURM_JOB_ID", "PBS_JOBID",    "LSB_JOBID",
                                       "FLUX_JOB_ID",  "COBALT_JOBID", NULL};
    static const char *const steps[] = {"SLURM_STEP_ID", "PALS_APID", "ALPS_APP_ID", NULL};
    gp_job_id_t id = {0};
    read_first(jobs, id.job, sizeof id.job);
    read_first(steps, id.step, sizeof id.step);
    return id;
}

char *gp_job_folder(const char *pattern, const gp_job_id_t *id, const char *run)
{
    char *folder = gp_alloc(strlen(pattern) * sizeof id->job + 1), *end = folder;
    for (const char *at = pattern; *at; at++) {
        if (*at == '%' && (at[1] == 'j' || at[1] == 's')) {
            const char *known = *++at == 'j' ? id->job : id->step;
            end = stpcpy(end, *known ? known : run);
        } else {
            *end++ = *at;
            at += *at == '%' && at[1] == '%';
        }
    }
    return folder;
}

static void write_fact(const char *name, const char *value)
{
    static uint64_t count;
    char *text = gp_text_format("%s=%.*s", name, LONGEST_VALUE, value);
    gp_writer_add_fact(gp_engine.writer, &(gp_fact_t){.kind = GP_FACT_IDENTITY, .key = count++},
                       text);
    free(text);
}

static void write_arguments(void)
{
    enum { MOST = 256 };
    FILE *in = fopen("/proc/self/cmdline", "re");
    char *argument = NULL;
    size_t room = 0;
    for (int i = 0; in && i <= MOST && getdelim(&argument, &room, '\0', in) > 0; i++)
        write_fact(i ? "argument" : "program", argument);
    free(argument);
    if (in)
        fclose(in);
}

/* The first line, up to the details that follow a comma. */
static void write_mpi(void)
{
    enum { MPICHS_LONGEST = 8192 };
    char *text = gp_alloc(gp_max(MPI_MAX_LIBRARY_VERSION_STRING, MPICHS_LONGEST) + 1);
    PMPI_Get_library_version(text, &(int){0});
    text[strcspn(text, ",\n")] = '\0';
    for (char *tab; (tab = strchr(text, '\t'));)
        *tab = ' ';
    write_fact("mpi", text);
    free(text);
}

void gp_identity_write(const gp_job_id_t *id)
{
    write_arguments();
    write_mpi();
    write_fact("gpupath", PACKAGE_VERSION);
    if (*id->job)
        write_fact("job", id->job);
    if (*id->step)
        write_fact("step", id->step);
    for (char **entry = environ; *entry; entry++)
        if (strncmp(*entry, "GPUPATH_", strlen("GPUPATH_")) == 0)
            write_fact("setting", *entry);
}
