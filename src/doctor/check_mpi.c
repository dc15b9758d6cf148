/* Whether `gpupath run` would hand device messages to each MPI that is served. That rests on what
 * the MPI does as it starts, so a job of one rank is started. */
#include "base/child.h"
#include "base/temporary.h"
#include "doctor/checks.h"
#include "loader/engines.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct question {
    const char *libraries, *abi;
    char folder[PATH_MAX], answer[300];
} question_t;

/* Under a launcher, that rank would try to join the launcher's job. */
static void forget_launcher(void)
{
    static const char *const prefixes[] = {
        "PMI",          "SLURM_",         "OMPI_COMM_",    "OMPI_UNIVERSE_",
        "OMPI_MCA_ess", "OMPI_MCA_orte_", "OMPI_MCA_pmix", "OMPI_MCA_mpi_oversubscribe",
        "MPI_LOCAL",    "HYDI_"};
    for (char **entry = environ; *entry;) {
        bool is_launchers = false;
        for (size_t i = 0; i < GP_COUNT(prefixes); i++)
            is_launchers |= strncmp(*entry, prefixes[i], strlen(prefixes[i])) == 0;
        if (is_launchers && strchr(*entry, '='))
            unsetenv(gp_text_format("%.*s", (int)strcspn(*entry, "="), *entry));
        else
            entry++;
    }
}

/* It runs in a child, and so frees nothing. */
static void ask(void *data)
{
    question_t *question = data;
    char *argv[] = {gp_text_format("%s/gpupath/%s/accept", question->libraries, question->abi),
                    gp_text_copy("trust"), NULL};
    const char *preloaded = getenv("LD_PRELOAD");
    posix_spawn_file_actions_t actions;
    int ends[2];
    pid_t rank;
    setenv("LD_PRELOAD",
           gp_text_format("%s:%s/" GP_INTERPOSER, preloaded ? preloaded : "", question->libraries),
           1);
    setenv("GPUPATH_MOVER", "auto", 1);
    setenv("GPUPATH_BIND", "off", 1);
    setenv("TMPDIR", question->folder, 1);
    forget_launcher();
    if (pipe2(ends, O_CLOEXEC) != 0 || posix_spawn_file_actions_init(&actions) != 0)
        return;
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    if (posix_spawn(&rank, argv[0], &actions, NULL, argv, environ) != 0)
        return;
    close(ends[1]);
    FILE *said = fdopen(ends[0], "r");
    for (char line[512]; said && !*question->answer && fgets(line, sizeof line, said);)
        sscanf(line, GP_TRUST_LINE "%299[^\n]", question->answer);
    waitpid(rank, NULL, 0);
}

typedef struct survey {
    const char *libraries;
    gp_finding_t *finding;
} survey_t;

/* An MPI that fails to start cleans nothing up, so the job has a temporary folder of its own. */
static bool is_answered(question_t *question)
{
    enum { SECONDS = 60 };
    if (!gp_temporary_make("doctor", question->folder))
        return false;
    const bool ended = gp_child_run(ask, question, sizeof *question, SECONDS) == GPUPATH_OK;
    gp_temporary_remove(question->folder);
    return ended && *question->answer;
}

static void check_engine(const char *abi, const char *serves, void *argument)
{
    const survey_t *survey = argument;
    question_t question = {survey->libraries, .abi = abi};
    if (!is_answered(&question))
        gp_report(survey->finding, GP_VERDICT_UNKNOWN, NULL,
                  "%s would not start by itself; `gpupath accept` says whether it is trusted",
                  serves);
    else
        gp_report(survey->finding, GP_VERDICT_OK, NULL, "%s", question.answer);
}

void gp_check_mpi(const gp_patient_t *patient, gp_finding_t *finding)
{
    if (patient->libraries && patient->probe.count && !patient->probe.stuck)
        gp_engines_list(patient->libraries, check_engine, &(survey_t){patient->libraries, finding});
    gp_report_well(finding, "none was asked, since gpupath has no GPU or no engine here");
}
