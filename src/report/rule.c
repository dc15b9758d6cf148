#include "report/rule.h"

#include "findings/finding.h"
#include "plan/reason.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LESS = 1, EQUAL = 2, GREATER = 4, UNLIKE = 8 };

#define BLANKS " \t\n"

static const char *reason_code(unsigned reason)
{
    return reason < GP_REASON_COUNT ? gp_reason_info(reason)->code : NULL;
}

static const char *truth(unsigned value)
{
    return value > 1 ? NULL : value ? "true" : "false";
}

static bool matches(const gp_rule_value_t *value, const char *word)
{
    return (value->type == GP_IS_PATTERN ? fnmatch(value->word, word, 0)
                                         : strcmp(value->word, word)) == 0;
}

/* A misspelt word after != would make a rule that always holds. */
static gpupath_status_t check_word(const char *key, const gp_rule_value_t *value)
{
    static const struct {
        const char *key;
        const char *(*name)(unsigned number);
    } vocabularies[] = {{"path", gp_path_name},
                        {"op", gp_op_name},
                        {"state", gp_state_name},
                        {"timing", gp_timing_name},
                        {"call", gp_call_name},
                        {"reason_code", reason_code},
                        {"memory", gp_memory_name},
                        {"peer_memory", gp_memory_name},
                        {"delay", gp_delay_name},
                        {"mover", gp_mover_name},
                        {"algorithm", gp_algorithm_name},
                        {"finding", gp_finding_code},
                        {"fallback", truth},
                        {"simulated", truth},
                        {"guess", truth}};
    for (size_t i = 0; i < GP_COUNT(vocabularies); i++) {
        bool known = strcmp(vocabularies[i].key, key) != 0;
        for (unsigned number = 0; number <= UINT8_MAX && !known; number++) {
            const char *name = vocabularies[i].name(number);
            known = name && matches(value, name);
        }
        if (!known)
            return gp_fail(GPUPATH_ERR_INVALID, "%s is never \"%s\"", key, value->word);
    }
    return GPUPATH_OK;
}

static bool orders(const gp_rule_test_t *test)
{
    return test->accepts != EQUAL && !(test->accepts & UNLIKE);
}

static gpupath_status_t read_value(const gp_rule_test_t *test, gp_rule_value_t *value, bool quoted)
{
    uint64_t whole;
    char *end;
    value->type = strcmp(value->word, "null") == 0         ? GP_IS_NULL
                  : test->is_numeric                       ? GP_IS_NUMBER
                  : !quoted && strpbrk(value->word, "*?[") ? GP_IS_PATTERN
                                                           : GP_IS_WORD;
    if (value->type != GP_IS_NUMBER && orders(test))
        return gp_fail(GPUPATH_ERR_INVALID,
                       "%s can be compared with \"%s\" only by = and !=", test->key, value->word);
    if (value->type != GP_IS_NUMBER)
        return value->type == GP_IS_NULL ? GPUPATH_OK : check_word(test->key, value);
    value->number = strtod(value->word, &end);
    if (gp_number_parse(value->word, true, &whole))
        value->number = (double)whole;
    else if (*end || !isfinite(value->number))
        return gp_fail(GPUPATH_ERR_INVALID, "%s takes a number, and not \"%s\"", test->key,
                       value->word);
    return GPUPATH_OK;
}

/* False if it is empty, or too long. */
static bool take(const char **text, const char *until, char *into, size_t room)
{
    *text += strspn(*text, BLANKS);
    size_t length = strcspn(*text, until);
    snprintf(into, room, "%.*s", (int)gp_min(length, room), *text);
    *text += length;
    *text += strspn(*text, BLANKS);
    return length && length < room;
}

static bool find_key(const char *key, gp_rule_test_t *test)
{
#define OF(subject_, key_, json_key_, numeric)                               \
    {                                                                        \
        .key = (key_), .subject = GP_OF_##subject_, .json_key = (json_key_), \
        .is_numeric = (numeric)                                              \
    }
    static const gp_rule_test_t others[] = {OF(RUN, "job", "job", false),
                                            OF(RUN, "step", "step", false),
                                            OF(RUN, "program", "program", false),
                                            OF(RUN, "age_s", "age_s", true),
                                            OF(FINDING, "finding", "code", false),
                                            OF(FINDING, "lost_s", "lost_s", true),
                                            OF(FINDING, "share", "share", true),
                                            OF(FINDING, "guess", "guess", false),
                                            OF(FINDING, "cause_rank", "cause_rank", true),
                                            OF(FINDING, "cause_host", "cause_host", false)};
    for (gp_field_t field = 0; field < GP_FIELD_COUNT; field++)
        if (strcmp(gp_field_key(field), key) == 0)
            *test = (gp_rule_test_t){gp_field_key(field), GP_OF_TRANSFER, field,
                                     .is_numeric = gp_field_is_numeric(field)};
    for (size_t i = 0; i < GP_COUNT(others); i++)
        if (strcmp(others[i].key, key) == 0)
            *test = others[i];
    return test->key;
}

static gpupath_status_t parse_value(const char **text, gp_rule_t *rule, gp_rule_test_t *test)
{
    if (rule->value_count == GP_MOST_VALUES)
        return gp_fail(GPUPATH_ERR_INVALID, "it has more than %d values", GP_MOST_VALUES);
    if (test->count++ && orders(test))
        return gp_fail(GPUPATH_ERR_INVALID,
                       "%s can be compared with a list only by = and !=", test->key);
    gp_rule_value_t *value = &rule->values[rule->value_count++];
    *text += strspn(*text, BLANKS);
    bool quoted = **text == '"';
    *text += quoted;
    if (!take(text, quoted ? "\"" : BLANKS ",", value->word, sizeof value->word))
        return gp_fail(GPUPATH_ERR_INVALID, "%s needs a value of 1 to %zu characters", test->key,
                       sizeof value->word - 1);
    if (quoted && **text != '"')
        return gp_fail(GPUPATH_ERR_INVALID, "the value of %s has no closing quote", test->key);
    *text += quoted;
    *text += strspn(*text, BLANKS);
    return read_value(test, value, quoted);
}

static gpupath_status_t parse_test(const char **text, gp_rule_t *rule, gp_rule_test_t *test)
{
    static const struct {
        const char *sign;
        unsigned accepts;
    } signs[] = {{"!=", LESS | GREATER | UNLIKE},
                 {"<=", LESS | EQUAL},
                 {">=", GREATER | EQUAL},
                 {"==", EQUAL},
                 {"=", EQUAL},
                 {"<", LESS},
                 {">", GREATER}};
    char key[32];
    if (!take(text, BLANKS "=!<>", key, sizeof key) && !*key)
        return gp_fail(GPUPATH_ERR_INVALID, "a test such as path=peer is missing");
    if (!find_key(key, test))
        return gp_fail(GPUPATH_ERR_INVALID,
                       "a transfer has no \"%s\", and nor has a finding or a run; see `report "
                       "--transfers --json`",
                       key);
    if (test != rule->tests && (test->subject == GP_OF_FINDING) != (rule->subject == GP_OF_FINDING))
        return gp_fail(GPUPATH_ERR_INVALID,
                       "it is about findings and something else; make it two rules");
    rule->subject = test->subject ? test->subject : rule->subject;
    for (size_t i = 0; i < GP_COUNT(signs) && !test->accepts; i++) {
        if (strncmp(*text, signs[i].sign, strlen(signs[i].sign)) == 0) {
            test->accepts = signs[i].accepts;
            *text += strlen(signs[i].sign);
        }
    }
    if (!test->accepts)
        return gp_fail(GPUPATH_ERR_INVALID, "%s needs one of = != < <= > >= after it", key);
    test->first = rule->value_count;
    gpupath_status_t status = parse_value(text, rule, test);
    while (status == GPUPATH_OK && **text == ',') {
        ++*text;
        status = parse_value(text, rule, test);
    }
    return status;
}

gpupath_status_t gp_rule_parse(const char *text, gp_rule_t *rule)
{
    *rule = (gp_rule_t){0};
    for (char joint[16] = "";;) {
        if (rule->count == GP_MOST_TESTS)
            return gp_fail(GPUPATH_ERR_INVALID, "it has more than %d tests", GP_MOST_TESTS);
        gp_rule_test_t *test = &rule->tests[rule->count++];
        gpupath_status_t status = parse_test(&text, rule, test);
        if (status != GPUPATH_OK)
            return status;
        test->follows_or = strcmp(joint, "or") == 0;
        if (!*text)
            break;
        take(&text, BLANKS, joint, sizeof joint);
        if (strcmp(joint, "if") == 0 && !rule->claims)
            rule->claims = rule->count;
        else if (strcmp(joint, "and") != 0 && strcmp(joint, "or") != 0)
            return gp_fail(GPUPATH_ERR_INVALID,
                           "tests are joined by \"and\", \"or\" and one \"if\", not by \"%s\"",
                           joint);
    }
    rule->claims = rule->claims ? rule->claims : rule->count;
    return GPUPATH_OK;
}

gp_value_t gp_rule_value(const gp_rule_test_t *test, const gp_case_t *of)
{
    return test->subject == GP_OF_TRANSFER
               ? gp_entry_value(of->transfer, test->field)
               : gp_value_of_json(json_object_get(
                     test->subject == GP_OF_RUN ? of->run : of->finding, test->json_key));
}

static unsigned compare(const gp_rule_value_t *wanted, gp_value_t value)
{
    if (wanted->type == GP_IS_NULL || value.type == GP_NULL)
        return wanted->type == GP_IS_NULL && value.type == GP_NULL ? EQUAL : UNLIKE;
    if (wanted->type == GP_IS_NUMBER) {
        double number = gp_value_number(value);
        return number < wanted->number ? LESS : number > wanted->number ? GREATER : EQUAL;
    }
    return matches(wanted, value.type == GP_TEXT ? value.text : truth(value.integer != 0)) ? EQUAL
                                                                                           : UNLIKE;
}

/* A list is equal if any of its values is. */
static bool passes(const gp_rule_t *rule, const gp_rule_test_t *test, const gp_case_t *of)
{
    const gp_value_t value = gp_rule_value(test, of);
    unsigned outcome = UNLIKE;
    for (size_t i = 0; i < test->count && outcome != EQUAL; i++)
        outcome = compare(&rule->values[test->first + i], value);
    return test->accepts & outcome;
}

static bool is_met(const gp_rule_t *rule, size_t from, size_t to, const gp_case_t *of)
{
    bool met = true;
    for (const gp_rule_test_t *test = rule->tests + from; test < rule->tests + to; test++) {
        if (test->follows_or && met)
            return true;
        met = (met || test->follows_or) && passes(rule, test, of);
    }
    return met;
}

bool gp_rule_selects(const gp_rule_t *rule, const gp_case_t *of)
{
    return is_met(rule, rule->claims, rule->count, of);
}

bool gp_rule_holds(const gp_rule_t *rule, const gp_case_t *of)
{
    return is_met(rule, 0, rule->claims, of);
}
