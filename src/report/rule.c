#include "report/rule.h"

#include "plan/reason.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LESS = 1, EQUAL = 2, GREATER = 4, UNLIKE = 8 };

#define BLANKS " \t\n"

static const char *reason_code(unsigned reason)
{
    return reason < GP_REASON_COUNT ? gp_reason_info(reason)->code : NULL;
}

/* A misspelt word after != would make a rule that always holds. */
static gpupath_status_t check_word(const gp_rule_test_t *test)
{
    static const struct {
        const char *key;
        const char *(*name)(unsigned number);
    } vocabularies[] = {{"path", gp_path_name},     {"op", gp_op_name},
                        {"state", gp_state_name},   {"timing", gp_timing_name},
                        {"call", gp_call_name},     {"reason_code", reason_code},
                        {"memory", gp_memory_name}, {"peer_memory", gp_memory_name},
                        {"delay", gp_delay_name},   {"mover", gp_mover_name}};
    for (size_t i = 0; i < GP_COUNT(vocabularies); i++) {
        bool known = strcmp(vocabularies[i].key, gp_field_key(test->field)) != 0;
        for (unsigned number = 0; number <= UINT8_MAX && !known; number++) {
            const char *name = vocabularies[i].name(number);
            known = name && strcmp(name, test->word) == 0;
        }
        if (!known)
            return gp_fail(GPUPATH_ERR_INVALID, "%s is never \"%s\"", gp_field_key(test->field),
                           test->word);
    }
    return GPUPATH_OK;
}

static gpupath_status_t read_value(gp_rule_test_t *test)
{
    uint64_t whole;
    char *end;
    test->is_null = strcmp(test->word, "null") == 0;
    test->is_number = !test->is_null && gp_field_is_numeric(test->field);
    if (!test->is_number && test->accepts != EQUAL && !(test->accepts & UNLIKE))
        return gp_fail(GPUPATH_ERR_INVALID,
                       "%s can be compared with \"%s\" only by = and !=", gp_field_key(test->field),
                       test->word);
    if (!test->is_number)
        return test->is_null ? GPUPATH_OK : check_word(test);
    test->number = strtod(test->word, &end);
    if (gp_number_parse(test->word, true, &whole))
        test->number = (double)whole;
    else if (*end || !isfinite(test->number))
        return gp_fail(GPUPATH_ERR_INVALID, "%s takes a number, and not \"%s\"",
                       gp_field_key(test->field), test->word);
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

static gpupath_status_t parse_test(const char **text, gp_rule_test_t *test)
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
    while (test->field < GP_FIELD_COUNT && strcmp(gp_field_key(test->field), key) != 0)
        test->field++;
    if (test->field == GP_FIELD_COUNT)
        return gp_fail(GPUPATH_ERR_INVALID,
                       "a transfer has no \"%s\"; see `report --transfers --json`", key);
    for (size_t i = 0; i < GP_COUNT(signs) && !test->accepts; i++) {
        if (strncmp(*text, signs[i].sign, strlen(signs[i].sign)) == 0) {
            test->accepts = signs[i].accepts;
            *text += strlen(signs[i].sign);
        }
    }
    if (!test->accepts)
        return gp_fail(GPUPATH_ERR_INVALID, "%s needs one of = != < <= > >= after it", key);
    *text += strspn(*text, BLANKS);
    bool quoted = **text == '"';
    *text += quoted;
    if (!take(text, quoted ? "\"" : BLANKS, test->word, sizeof test->word))
        return gp_fail(GPUPATH_ERR_INVALID, "%s needs a value of 1 to %zu characters", key,
                       sizeof test->word - 1);
    if (quoted && **text != '"')
        return gp_fail(GPUPATH_ERR_INVALID, "the value of %s has no closing quote", key);
    *text += quoted;
    *text += strspn(*text, BLANKS);
    return read_value(test);
}

gpupath_status_t gp_rule_parse(const char *text, gp_rule_t *rule)
{
    *rule = (gp_rule_t){0};
    for (char joint[16];;) {
        if (rule->count == GP_MOST_TESTS)
            return gp_fail(GPUPATH_ERR_INVALID, "it has more than %d tests", GP_MOST_TESTS);
        gpupath_status_t status = parse_test(&text, &rule->tests[rule->count++]);
        if (status != GPUPATH_OK)
            return status;
        if (!*text)
            break;
        take(&text, BLANKS, joint, sizeof joint);
        if (strcmp(joint, "if") == 0 && !rule->claims)
            rule->claims = rule->count;
        else if (strcmp(joint, "and") != 0)
            return gp_fail(GPUPATH_ERR_INVALID,
                           "tests are joined by \"and\" and one \"if\", not by \"%s\"", joint);
    }
    rule->claims = rule->claims ? rule->claims : rule->count;
    return GPUPATH_OK;
}

static unsigned compare(const gp_rule_test_t *test, gp_value_t value)
{
    if (test->is_null || value.type == GP_NULL)
        return test->is_null && value.type == GP_NULL ? EQUAL : UNLIKE;
    if (test->is_number) {
        double number = gp_value_number(value);
        return number < test->number ? LESS : number > test->number ? GREATER : EQUAL;
    }
    const char *word = value.type == GP_TEXT ? value.text : value.integer ? "true" : "false";
    return strcmp(word, test->word) == 0 ? EQUAL : UNLIKE;
}

static bool all_pass(const gp_rule_t *rule, size_t from, size_t to, const gp_entry_t *transfer)
{
    for (const gp_rule_test_t *test = rule->tests + from; test < rule->tests + to; test++)
        if (!(test->accepts & compare(test, gp_entry_value(transfer, test->field))))
            return false;
    return true;
}

bool gp_rule_selects(const gp_rule_t *rule, const gp_entry_t *transfer)
{
    return all_pass(rule, rule->claims, rule->count, transfer);
}

bool gp_rule_holds(const gp_rule_t *rule, const gp_entry_t *transfer)
{
    return all_pass(rule, 0, rule->claims, transfer);
}
