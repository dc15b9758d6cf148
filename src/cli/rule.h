/* A rule about transfers: TEST [and TEST]... [if TEST [and TEST]...], over their JSON keys. */
#ifndef GP_CLI_RULE_H
#define GP_CLI_RULE_H

#include "cli/cli.h"

enum { GP_MOST_TESTS = 32 };

typedef struct gp_rule_test {
    char key[32], word[128];
    unsigned accepts; /* a bit each for less, equal and greater */
    bool is_null, is_number;
    double number;
} gp_rule_test_t;

typedef struct gp_rule {
    gp_rule_test_t tests[GP_MOST_TESTS];
    size_t claims, count; /* the tests from `claims` on select */
} gp_rule_t;

/* `sample` has every key that a transfer has. */
gpupath_status_t gp_rule_parse(const char *text, json_t *sample, gp_rule_t *rule);
bool gp_rule_selects(const gp_rule_t *rule, const json_t *transfer);
bool gp_rule_holds(const gp_rule_t *rule, const json_t *transfer);

#endif
