#include "topology/formats/json_in.h"

#include <string.h>

static const char *string_end(const char *at)
{
    for (at++; *at && *at != '"'; at++)
        at += *at == '\\' && at[1];
    return *at ? at : at - 1;
}

/* Jansson keeps no positions, so the text is searched again for the item. */
static int line_of(const gp_json_in_t *in)
{
    size_t length = in->list ? strlen(in->list) : 0;
    size_t items = 0;
    int depth = 0;
    const char *found = in->list ? NULL : in->start;
    bool inside = false;
    for (const char *at = in->start; *at && in->list; at++) {
        if (*at == '"') {
            if (depth == 1)
                inside = strncmp(at + 1, in->list, length) == 0 && at[1 + length] == '"';
            found = inside && depth == 1 ? at : found;
            at = string_end(at);
        } else if (*at == '{' || *at == '[') {
            if (inside && depth == 2 && items++ == in->index)
                return gp_reader_line(in->reader, at);
            depth++;
        } else if ((*at == '}' || *at == ']') && --depth == 0) {
            break;
        }
    }
    return gp_reader_line(in->reader, found ? found : in->start);
}

bool gp_json_refuse(const gp_json_in_t *in, const char *key, const char *problem)
{
    if (!in->list)
        return gp_refuse(in->reader, line_of(in), "\"%s\" %s", key, problem);
    return gp_refuse(in->reader, line_of(in), "\"%s\" of %s[%zu] %s", key, in->list, in->index,
                     problem);
}

bool gp_json_locate(const gp_json_in_t *in)
{
    in->reader->line = line_of(in);
    return false;
}

json_t *gp_json_given(const gp_json_in_t *in, const char *key)
{
    json_t *value = json_object_get(in->item, key);
    return json_is_null(value) ? NULL : value;
}

bool gp_json_get_whole(const gp_json_in_t *in, const char *key, int64_t most, int64_t *number)
{
    json_t *value = gp_json_given(in, key);
    if (!value)
        return true;
    double real = json_real_value(value); /* some tools write 1 as 1.0 */
    int64_t whole = json_is_integer(value) ? json_integer_value(value) : -1;
    if (json_is_real(value) && real >= 0 && real < 0x1p63 && real == (double)(int64_t)real)
        whole = (int64_t)real;
    if (whole < 0 || whole > most)
        return gp_json_refuse(in, key, "is not a whole number in its range");
    *number = whole;
    return true;
}

bool gp_json_get_int(const gp_json_in_t *in, const char *key, int most, int *number)
{
    int64_t whole = *number;
    bool read = gp_json_get_whole(in, key, most, &whole);
    *number = (int)whole;
    return read;
}

bool gp_json_get_rate(const gp_json_in_t *in, const char *key, double *rate)
{
    json_t *value = gp_json_given(in, key);
    if (value && (!json_is_number(value) || json_number_value(value) < 0 ||
                  json_number_value(value) > GP_FILE_MOST_GB_PER_S))
        return gp_json_refuse(in, key, "is not a rate");
    *rate = value ? json_number_value(value) : *rate;
    return true;
}

bool gp_json_get_answer(const gp_json_in_t *in, const char *key, gp_answer_t *answer)
{
    json_t *value = gp_json_given(in, key);
    if (value && !json_is_boolean(value))
        return gp_json_refuse(in, key, "is not true, false or null");
    *answer = !value ? *answer : json_is_true(value) ? GP_YES : GP_NO;
    return true;
}

bool gp_json_get_text(const gp_json_in_t *in, const char *key, const char **text)
{
    *text = json_string_value(gp_json_given(in, key));
    return *text || !gp_json_given(in, key) || gp_json_refuse(in, key, "is not text");
}

bool gp_json_get_name(const gp_json_in_t *in, const char *key, char *name)
{
    const char *text;
    if (!gp_json_get_text(in, key, &text))
        return false;
    gp_name_set(name, text);
    return true;
}

bool gp_json_get_choice(const gp_json_in_t *in, const char *key, const char *const *names,
                        size_t count, int *choice)
{
    const char *text;
    return gp_json_get_text(in, key, &text) &&
           (!text || (*choice = gp_name_find(names, count, text)) >= 0 ||
            gp_json_refuse(in, key, "has a value that this release does not know"));
}

bool gp_json_each(gp_json_in_t *in, const char *list, bool needed, bool (*read)(gp_json_in_t *))
{
    json_t *items = json_object_get(in->root, list);
    in->list = NULL;
    if (!json_is_array(items))
        return (!items && !needed) ||
               gp_json_refuse(in, list, "is not a list, so this is not the JSON of `gpupath topo`");
    in->list = list;
    json_array_foreach (items, in->index, in->item) {
        if (!json_is_object(in->item))
            return gp_refuse(in->reader, line_of(in), "%s[%zu] is not an object", list, in->index);
        if (!read(in))
            return false;
    }
    return true;
}

/* Before Jansson spends memory on it. */
static bool is_within_limits(gp_reader_t *reader, const char *start)
{
    int depth = 0;
    int values = 0;
    for (const char *at = start; *at && (at == start || depth > 0); at++) {
        at = *at == '"' ? string_end(at) : at;
        depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
        values += *at == ',' || *at == '{' || *at == '[';
        if (depth > GP_FILE_DEPTH || values > GP_FILE_VALUES)
            return gp_refuse(reader, gp_reader_line(reader, at),
                             "there are more than %d %s, which is the limit",
                             depth > GP_FILE_DEPTH ? GP_FILE_DEPTH : GP_FILE_VALUES,
                             depth > GP_FILE_DEPTH ? "levels of nesting" : "values");
    }
    return true;
}

bool gp_json_read(gp_reader_t *reader, const char *start, const char **end,
                  bool (*read_root)(gp_json_in_t *))
{
    json_error_t error;
    if (!is_within_limits(reader, start))
        return false;
    gp_json_in_t in = {
        reader, start, json_loads(start, JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES, &error),
        NULL,   0,     NULL};
    if (!in.root)
        return gp_refuse(
            reader, gp_reader_line(reader, start + error.position - (error.position > 0)),
            "the JSON is %s: %s",
            json_error_code(&error) == json_error_premature_end_of_input ? "cut short"
                                                                         : "damaged or cut",
            error.text);
    *end = start + error.position;
    in.item = in.root;
    bool read = read_root(&in);
    json_decref(in.root);
    return read;
}
