/* libFuzzer's entry: any text is refused as a rule, with a cause, or can be held against receipts.
 */
#include "report/rule.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count);

static void try_on(const gp_entry_t *transfer, void *rule)
{
    static json_t *row;
    if (!row)
        row = json_pack("{ss sf sb sn}", "code", "fallback", "share", 0.5, "guess", true, "job");
    gp_rule_selects(rule, &(gp_case_t){row, row, transfer});
    gp_rule_holds(rule, &(gp_case_t){row, row, transfer});
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count)
{
    static gp_report_t sample;
    static bool opened;
    if (!opened && gp_report_open(&sample, getenv("SAMPLE_RECEIPTS"), NULL) != GPUPATH_OK)
        abort();
    opened = true;
    gp_rule_t rule;
    char *text = strndup((const char *)bytes, count);
    gp_set_cause("%s", "");
    if (gp_rule_parse(text, &rule) == GPUPATH_OK)
        gp_report_entries(&sample, "", true, try_on, &rule);
    else if (!*gp_cause())
        abort();
    free(text);
    return 0;
}
