/* Runs the named test cases in turn, on two ranks unless a case says otherwise.
 *
 *   cases [--threads] [--no-gpu] NAME... */
#include "tests/mpi/support.h"

#include <string.h>

static void run(const char *name)
{
    static const test_case_t *const tables[] = {
        semantics_cases, request_cases,   communicator_cases, datatype_cases,
        memory_cases,    node_cases,      refusal_cases,      collective_cases,
        file_cases,      speed_cases,     bounds_cases,       reach_cases,
        scarcity_cases,  in_flight_cases, overlap_cases,      allocator_cases};
    for (size_t i = 0; i < COUNT(tables); i++) {
        for (const test_case_t *c = tables[i]; c->name; c++) {
            if (strcmp(c->name, name) == 0) {
                c->run();
                MPI_Barrier(WORLD);
                return;
            }
        }
    }
    fail(__FILE__, __LINE__, "there is no case called %s", name);
}

static bool take_flag(char ***argv, const char *flag)
{
    bool given = **argv && strcmp(**argv, flag) == 0;
    *argv += given;
    return given;
}

int main(int argc, char **argv)
{
    argv++;
    start(take_flag(&argv, "--threads") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE);
    CHECK(argc > 1);
    if (!take_flag(&argv, "--no-gpu"))
        choose_gpu();
    for (; *argv; argv++)
        run(*argv);
    MPI_Finalize();
    return 0;
}
