#include "round_trip.h"

#include "base/status.h"
#include "output/topo.h"

#include <stdlib.h>
#include <string.h>

char *as_json(const gp_topo_t *topo)
{
    gp_subject_t subject = {.topo = (gp_topo_t *)topo};
    json_t *json = gp_topo_to_json(&subject);
    char *text = json_dumps(json, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    json_decref(json);
    return text;
}

char *as_written(void (*write)(const gp_topo_t *, FILE *), const gp_topo_t *topo)
{
    char *text;
    size_t bytes;
    FILE *to = open_memstream(&text, &bytes);
    write(topo, to);
    fclose(to);
    return text;
}

bool reads_as(const char *text, size_t bytes, const gp_topo_t *topo)
{
    gp_topo_t *read;
    if (gp_topo_parse("saved", text, bytes, &read) != GPUPATH_OK) {
        fprintf(stderr, "%s\n", gp_cause());
        return false;
    }
    char *wanted = as_json(topo);
    char *found = as_json(read);
    size_t same = 0;
    while (wanted[same] && wanted[same] == found[same])
        same++;
    bool equal = wanted[same] == found[same];
    same -= gp_min(same, 120);
    if (!equal)
        fprintf(stderr, "wanted:\n%.200s\nfound:\n%.200s\n", wanted + same, found + same);
    free(found);
    free(wanted);
    gp_topo_destroy(read);
    return equal;
}

bool survives_saving(const gp_topo_t *topo)
{
    char *json = as_json(topo);
    char *xml = as_written(gp_topo_write_hwloc, topo);
    bool survives = reads_as(json, strlen(json), topo) && reads_as(xml, strlen(xml), topo);
    free(xml);
    free(json);
    return survives;
}
