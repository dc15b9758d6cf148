#include "report/identity.h"

#include "base/clock.h"

#include <string.h>

static void add_fact(json_t *identity, const char *text)
{
    const size_t length = strcspn(text, "=");
    const char *value = text + length + (text[length] == '=');
    char *name = gp_text_format("%.*s", (int)length, text);
    char *variable = gp_text_format("%.*s", (int)strcspn(value, "="), value);
    if (strcmp(name, "argument") == 0)
        json_array_append_new(json_object_get(identity, "arguments"), json_string(value));
    else if (strcmp(name, "setting") == 0 && strchr(value, '='))
        json_object_set_new(json_object_get(identity, "settings"), variable,
                            json_string(strchr(value, '=') + 1));
    else if (json_is_null(json_object_get(identity, name)))
        json_object_set_new(identity, name, gp_json_text(value));
    free(variable);
    free(name);
}

static void add_facts(gp_source_t *source, void *identity)
{
    for (size_t i = 0; i < source->facts.count; i++)
        if (source->facts.all[i]->kind == GP_FACT_IDENTITY)
            add_fact(identity, source->facts.all[i]->text);
}

json_t *gp_identity_describe(gp_report_t *report)
{
    const time_t started = (time_t)(report->run.files[0].header.started_ns / GP_SECOND);
    char date[32] = "";
    if (started)
        strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&started, &(struct tm){0}));
    json_t *identity =
        json_pack("{so sn s[] sn sn s{} sn sn}", "started", gp_json_text(date), "program",
                  "arguments", "mpi", "gpupath", "settings", "job", "step");
    gp_report_one_rank(report, 0, add_facts, identity);
    return identity;
}
