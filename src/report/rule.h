/* A rule about transfers or findings: CONDITION [if CONDITION]. doc/rules.md has the language. */
#ifndef GP_REPORT_RULE_H
#define GP_REPORT_RULE_H

#include "report/transfers.h"

enum { GP_MOST_TESTS = 32, GP_MOST_VALUES = 64 };

typedef enum gp_rule_subject { GP_OF_RUN, GP_OF_TRANSFER, GP_OF_FINDING } gp_rule_subject_t;

typedef struct gp_rule_value {
    char word[128];
    enum { GP_IS_WORD, GP_IS_PATTERN, GP_IS_NUMBER, GP_IS_NULL } type;
    double number;
} gp_rule_value_t;

typedef struct gp_rule_test {
    const char *key;
    gp_rule_subject_t subject;
    gp_field_t field;     /* of a transfer */
    const char *json_key; /* of a run or a finding */
    bool is_numeric, follows_or;
    unsigned accepts;    /* a bit each for less, equal and greater */
    size_t first, count; /* among the values */
} gp_rule_test_t;

typedef struct gp_rule {
    gp_rule_subject_t subject;
    gp_rule_test_t tests[GP_MOST_TESTS];
    gp_rule_value_t values[GP_MOST_VALUES];
    size_t claims, count, value_count; /* the tests from `claims` on select */
} gp_rule_t;

/* What a rule is held against: a run, and one of its transfers or findings. */
typedef struct gp_case {
    const json_t *run, *finding;
    const gp_entry_t *transfer;
} gp_case_t;

gpupath_status_t gp_rule_parse(const char *text, gp_rule_t *rule);
gp_value_t gp_rule_value(const gp_rule_test_t *test, const gp_case_t *of);
bool gp_rule_selects(const gp_rule_t *rule, const gp_case_t *of);
bool gp_rule_holds(const gp_rule_t *rule, const gp_case_t *of);

#endif
