/* Reads a JSON object that holds lists of objects, checking types and naming the line of a fault.
 */
#ifndef GP_TOPOLOGY_JSON_IN_H
#define GP_TOPOLOGY_JSON_IN_H

#include "topology/formats/reader.h"

#include <jansson.h>

typedef struct gp_json_in {
    gp_reader_t *reader;
    const char *start;
    json_t *root;
    /* Where the reading is: an item of a list, or with no list the root. */
    const char *list;
    size_t index;
    json_t *item;
} gp_json_in_t;

bool gp_json_read(gp_reader_t *reader, const char *start, const char **end,
                  bool (*read_root)(gp_json_in_t *));
bool gp_json_each(gp_json_in_t *in, const char *list, bool needed, bool (*read)(gp_json_in_t *));

/* NULL if the item's key is null or absent. */
json_t *gp_json_given(const gp_json_in_t *in, const char *key);
bool gp_json_get_text(const gp_json_in_t *in, const char *key, const char **text);
/* These then leave the result alone. */
bool gp_json_get_whole(const gp_json_in_t *in, const char *key, int64_t most, int64_t *number);
bool gp_json_get_int(const gp_json_in_t *in, const char *key, int most, int *number);
bool gp_json_get_rate(const gp_json_in_t *in, const char *key, double *rate);
bool gp_json_get_answer(const gp_json_in_t *in, const char *key, gp_answer_t *answer);
bool gp_json_get_name(const gp_json_in_t *in, const char *key, char *name);
bool gp_json_get_choice(const gp_json_in_t *in, const char *key, const char *const *names,
                        size_t count, int *choice);

/* Both are always false. The second is for a fault recorded without its line, which is slow to
 * find. */
bool gp_json_refuse(const gp_json_in_t *in, const char *key, const char *problem);
bool gp_json_locate(const gp_json_in_t *in);

#endif
