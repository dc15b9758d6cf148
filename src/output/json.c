#include "output/json.h"
#include "base/safe_text.h"

#include <stdlib.h>
#include <string.h>

json_t *gp_json_text(const char *text)
{
    if (!text || !*text)
        return json_null();
    char *safe = gp_text_copy(text);
    gp_text_make_safe(safe);
    json_t *string = json_string_nocheck(safe);
    free(safe);
    return string;
}

json_t *gp_json_index(long long number)
{
    return number < 0 ? json_null() : json_integer(number);
}

json_t *gp_json_rate(double rate)
{
    return rate > 0 ? json_real(rate) : json_null();
}

json_t *gp_json_answer(gp_answer_t answer)
{
    return answer == GP_UNKNOWN ? json_null() : json_boolean(answer == GP_YES);
}

static char *dump(const json_t *value, size_t layout)
{
    /* Enough digits for nanoseconds in a week, and few enough to hide binary fractions. */
    char *text = json_dumps(value, layout | JSON_REAL_PRECISION(15));
    if (!text)
        gp_die("out of memory while writing JSON");
    return text;
}

void gp_json_print(json_t *value, bool one_line)
{
    char *text = dump(value, one_line ? JSON_COMPACT : JSON_INDENT(2));
    puts(text);
    free(text);
    json_decref(value);
}

void gp_json_begin_object(const json_t *members)
{
    char *text = dump(members, JSON_INDENT(2));
    fwrite(text, 1, strlen(text) - strlen("\n}"), stdout);
    free(text);
}

void gp_json_begin_list(const char *key)
{
    printf(",\n  \"%s\": [", key);
}

void gp_json_print_item(json_t *item, bool first)
{
    char *text = dump(item, 0);
    printf("%s\n    %s", first ? "" : ",", text);
    free(text);
    json_decref(item);
}

void gp_json_end_list(bool empty)
{
    fputs(empty ? "]" : "\n  ]", stdout);
}

void gp_json_end_object(void)
{
    puts("\n}");
}
