/* gpupath doctor */
#include "doctor/doctor.h"

#include "base/child.h"
#include "cli/cli.h"
#include "output/machine.h"

#include <limits.h>
#include <stdlib.h>

static const char *const verdicts[] = {"ok", "unknown", "warning", "problem"};

typedef struct result {
    const gp_patient_t *patient;
    gp_finding_t findings[GP_MOST_FINDINGS];
    int count;
} result_t;

static json_t *describe_finding(const gp_finding_t *finding)
{
    json_t *affected = json_array();
    for (size_t i = 0; i < GP_TRANSPORT_COUNT; i++)
        if (finding->paths & 1U << gp_paths[i])
            json_array_append_new(affected, json_string(gp_path_name(gp_paths[i])));
    return json_pack("{ss ss so ss so}", "check", finding->check, "status",
                     verdicts[finding->verdict], "paths", affected, "detail", finding->detail,
                     "fix", gp_json_text(finding->fix));
}

static void print_json(const result_t *result)
{
    json_t *answers = json_array();
    json_t *checks = json_array();
    for (size_t i = 0; i < GP_TRANSPORT_COUNT; i++) {
        const gp_finding_t *cause;
        gp_answer_t works =
            gp_doctor_path_works(result->findings, result->count, gp_paths[i], &cause);
        json_array_append_new(answers, json_pack("{ss so so}", "path", gp_path_name(gp_paths[i]),
                                                 "works", gp_json_answer(works), "check",
                                                 gp_json_text(cause ? cause->check : NULL)));
    }
    for (int i = 0; i < result->count; i++)
        json_array_append_new(checks, describe_finding(&result->findings[i]));
    gp_json_print(json_pack("{si sb sb so so}", "schema", GP_SCHEMA, "simulated",
                            result->patient->topo->simulated, "from_file", !result->patient->live,
                            "paths", answers, "checks", checks),
                  false);
}

static void print_path(const result_t *result, gp_path_t path)
{
    const gp_finding_t *cause;
    gp_answer_t works = gp_doctor_path_works(result->findings, result->count, path, &cause);
    printf("%-7s %s", gp_path_name(path),
           works == GP_YES  ? "can work"
           : works == GP_NO ? "cannot work"
                            : "unknown");
    if (cause) {
        printf(": %s", cause->detail);
    } else {
        const char *separator = ", but see ";
        for (const gp_finding_t *finding = result->findings;
             finding < result->findings + result->count; finding++) {
            if (finding->paths & 1U << path && finding->verdict >= GP_VERDICT_WARNING) {
                printf("%s%s", separator, finding->check);
                separator = ", ";
            }
        }
    }
    putchar('\n');
}

static void print_text(const result_t *result)
{
    char headline[128];
    gp_topo_headline(result->patient->topo, headline, sizeof headline);
    printf("%s%s\n\n", headline,
           result->patient->live ? "" : ". What the file does not say is assumed to be in order.");
    for (size_t i = 0; i < GP_TRANSPORT_COUNT; i++)
        print_path(result, gp_paths[i]);
    putchar('\n');
    for (const gp_finding_t *finding = result->findings; finding < result->findings + result->count;
         finding++) {
        printf("%-8s %-13s %s\n", verdicts[finding->verdict], finding->check, finding->detail);
        if (*finding->fix)
            printf("%-22s Fix: %s.\n", "", finding->fix);
    }
}

static void try_discovery(void *unused)
{
    gp_topo_t *topo;
    (void)unused;
    gp_topo_discover(&topo);
}

int gp_cli_doctor(int argc, char **argv)
{
    static const struct option options[] = {{"from", required_argument, NULL, 'f'},
                                            {"json", no_argument, NULL, 'j'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    const char *file = NULL;
    bool json = false;
    for (int option; (option = gp_cli_option(argc, argv, options, false)) != -1;) {
        file = option == 'f' ? optarg : file;
        json |= option == 'j';
    }
    if (optind < argc)
        return gp_cli_misuse("doctor takes no \"%s\"; a file goes after --from", argv[optind]);

    /* NVML can block for ever on a GPU that has fallen off the bus. */
    if (!file && gp_child_run(try_discovery, &json, sizeof json, 120) != GPUPATH_OK) {
        gp_log("reading the GPUs through NVML: %s; look for Xid errors in the kernel's log",
               gp_cause());
        return GP_EXIT_FAILED;
    }
    gp_subject_t subject = gp_subject_open(file);
    char libraries[PATH_MAX];
    bool found = gp_cli_find_libraries(libraries) == GPUPATH_OK;
    gp_patient_t patient = {subject.topo, &subject.settings, found ? libraries : NULL,
                            .live = !file};
    result_t result = {.patient = &patient};
    result.count = gp_doctor_examine(&patient, result.findings);
    (json ? print_json : print_text)(&result);
    gp_topo_destroy(subject.topo);
    for (int i = 0; i < result.count; i++)
        if (result.findings[i].verdict == GP_VERDICT_PROBLEM)
            return GP_EXIT_FAILED;
    return GP_EXIT_OK;
}
