/* Spawned processes are started by the launcher, and inherit nothing from this one. So their
 * commands are run through `gpupath run`, with this process's settings. */
#include "base/status.h"
#include "engine/core/job.h"
#include "interpose/wrap.h"
#include "loader/engines.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct command {
    char **words; /* all its own, and ended by NULL */
    size_t count;
} command_t;

static void add(command_t *command, char *word)
{
    command->words = gp_grow(command->words, command->count, sizeof word);
    command->words[command->count++] = word;
}

static void forget(command_t *command)
{
    for (size_t i = 0; i < command->count; i++)
        free(command->words[i]);
    free(command->words);
}

/* Takes the path over, and gives it back if it names a program. */
static char *if_runnable(char *path)
{
    struct stat info;
    if (stat(path, &info) == 0 && S_ISREG(info.st_mode) && access(path, X_OK) == 0)
        return path;
    free(path);
    return NULL;
}

static char *find_in(const char *folders, const char *name)
{
    char *found = NULL;
    for (const char *at = folders; at && *at && !found; at += strspn(at, ":")) {
        int length = (int)strcspn(at, ":");
        found = if_runnable(gp_text_format("%.*s/%s", length, at, name));
        at += length;
    }
    return found;
}

/* In a build tree, in an installation that may have been moved, or where it was installed. */
static char *find_gpupath(void)
{
    char *engine = gp_folder_of(&gp_engine);
    char *folders = gp_text_format("%s/../../..:%s/../../" GP_BINDIR_FROM_LIBDIR, engine, engine);
    char *found = find_in(folders, "gpupath");
    free(folders);
    free(engine);
    return found;
}

static char *value_in(MPI_Info info, const char *key)
{
    char *value = gp_alloc(PATH_MAX);
    int found;
    if (info != MPI_INFO_NULL)
        PMPI_Info_get(info, key, PATH_MAX - 1, value, &found);
    return value;
}

/* Launchers look in the working directory too, which a shell does not. NULL leaves a program that
 * is not on this node to MPI, which reports a missing one as an error of the call. */
static char *find_program(const char *name, MPI_Info info)
{
    char *path = value_in(info, "path"), *directory = value_in(info, "wdir");
    char *here = realpath(*directory ? directory : ".", NULL);
    char *found = *name == '/' ? if_runnable(gp_text_copy(name)) : NULL;
    const char *places[] = {path, strchr(name, '/') ? NULL : getenv("PATH"), here};
    for (size_t i = 0; i < GP_COUNT(places) && !found && *name != '/'; i++)
        found = find_in(places[i], name);
    free(here);
    free(directory);
    free(path);
    return found;
}

/* The node's name and a rank's share of it hold for this process alone. */
static bool is_inherited(const char *variable)
{
    static const char *const own[] = {"GPUPATH_NODE=", "GPUPATH_BIND=", "GPUPATH_OUT="};
    for (size_t i = 0; i < GP_COUNT(own); i++)
        if (strncmp(variable, own[i], strlen(own[i])) == 0)
            return false;
    return strncmp(variable, "GPUPATH_", strlen("GPUPATH_")) == 0;
}

/* The children are a job of their own. Apart, their receipts are not taken for the newest run. */
static char *receipts_option(void)
{
    char *out = *gp_engine.settings.out ? realpath(gp_engine.settings.out, NULL) : NULL;
    char *option = out ? gp_text_format("--out=%s/spawned", out) : gp_text_copy("--out=");
    free(out);
    return option;
}

static command_t command_for(const char *name, char *const *arguments, MPI_Info info)
{
    command_t command = {0};
    char *gpupath = find_gpupath(), *program = gpupath ? find_program(name, info) : NULL;
    if (program) {
        add(&command, gp_text_copy("/usr/bin/env"));
        for (char **variable = environ; *variable; variable++)
            if (is_inherited(*variable))
                add(&command, gp_text_copy(*variable));
        add(&command, gpupath);
        add(&command, gp_text_copy("run"));
        add(&command, receipts_option());
        add(&command, gp_text_copy("--"));
    } else {
        gp_log("%s is spawned without gpupath, since %s is not to be found from here", name,
               gpupath ? "it" : "the gpupath command");
        free(gpupath);
    }
    add(&command, program ? program : gp_text_copy(name));
    for (; arguments != MPI_ARGV_NULL && *arguments; arguments++)
        add(&command, gp_text_copy(*arguments));
    add(&command, NULL);
    return command;
}

/* Only the root's commands mean anything. */
static bool is_root(int root, MPI_Comm comm)
{
    int rank = -1;
    if (comm != MPI_COMM_NULL && comm)
        PMPI_Comm_rank(comm, &rank);
    return rank == root;
}

static int spawn(const char *name, char **arguments, int processes, MPI_Info info, int root,
                 MPI_Comm comm, MPI_Comm *made, int *codes)
{
    if (!is_root(root, comm) || !name)
        return PMPI_Comm_spawn(name, arguments, processes, info, root, comm, made, codes);
    command_t command = command_for(name, arguments, info);
    int code = PMPI_Comm_spawn(command.words[0], command.words + 1, processes, info, root, comm,
                               made, codes);
    forget(&command);
    return code;
}

static int spawn_several(int count, char **names, char ***arguments, const int *processes,
                         const MPI_Info *infos, int root, MPI_Comm comm, MPI_Comm *made, int *codes)
{
    size_t changed = is_root(root, comm) && names && infos && count > 0 ? (size_t)count : 0;
    command_t *commands = gp_alloc(changed * sizeof *commands);
    char **new_names = gp_alloc(changed * sizeof *new_names);
    char ***new_arguments = gp_alloc(changed * sizeof *new_arguments);
    for (size_t i = 0; i < changed; i++) {
        commands[i] = command_for(
            names[i], arguments == MPI_ARGVS_NULL ? MPI_ARGV_NULL : arguments[i], infos[i]);
        new_names[i] = commands[i].words[0];
        new_arguments[i] = commands[i].words + 1;
    }
    int code = PMPI_Comm_spawn_multiple(count, changed ? new_names : names,
                                        changed ? new_arguments : arguments, processes, infos, root,
                                        comm, made, codes);
    for (size_t i = 0; i < changed; i++)
        forget(&commands[i]);
    free(new_arguments);
    free(new_names);
    free(commands);
    return code;
}

RECORD(Comm_spawn, UNTIMED,
       (const char *name, char *arguments[], int processes, MPI_Info info, int root, MPI_Comm comm,
        MPI_Comm *made, int codes[]),
       (name, arguments, processes, info, root, comm, made, codes),
       spawn(name, arguments, processes, info, root, comm, made, codes))
RECORD(Comm_spawn_multiple, UNTIMED,
       (int count, char *names[], char **arguments[], const int processes[], const MPI_Info infos[],
        int root, MPI_Comm comm, MPI_Comm *made, int codes[]),
       (count, names, arguments, processes, infos, root, comm, made, codes),
       spawn_several(count, names, arguments, processes, infos, root, comm, made, codes))
