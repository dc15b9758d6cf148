/* An XML document as a tree, with the line of each element. */
#ifndef GP_TOPOLOGY_XML_H
#define GP_TOPOLOGY_XML_H

#include "topology/formats/reader.h"

typedef struct gp_xml {
    struct gp_xml *parent, *first, *last, *next;
    int line;
    char *text; /* of an element without children, or NULL */
    size_t text_bytes;
    char strings[]; /* its name, then attributes' names and values, then an empty string */
} gp_xml_t;

#define GP_XML_EACH(child, element) \
    for (const gp_xml_t *(child) = (element)->first; (child); (child) = (child)->next)

bool gp_xml_is(const gp_xml_t *element, const char *name);
/* NULL if it is absent, or `element` is NULL. */
const char *gp_xml_get(const gp_xml_t *element, const char *attribute);
const gp_xml_t *gp_xml_child(const gp_xml_t *element, const char *name);
bool gp_xml_has(const gp_xml_t *element, const char *attribute, const char *value);

/* These refuse a malformed attribute, and leave the result alone if it is absent or empty. */
bool gp_xml_int(gp_reader_t *reader, const gp_xml_t *element, const char *attribute, int least,
                int most, int *value);
bool gp_xml_rate(gp_reader_t *reader, const gp_xml_t *element, const char *attribute,
                 double *value);
bool gp_xml_mask(gp_reader_t *reader, const gp_xml_t *element, const char *attribute,
                 gp_cpus_t *cpus);
bool gp_xml_bus_id(gp_reader_t *reader, const gp_xml_t *element, const char *attribute,
                   gp_bus_id_t *bus_id);
/* Always false. */
bool gp_xml_refuse(gp_reader_t *reader, const gp_xml_t *element, const char *attribute,
                   const char *wanted);

typedef bool gp_xml_reader_t(gp_reader_t *reader, const gp_xml_t *root);
gp_xml_reader_t gp_read_hwloc, gp_read_nccl;
/* Parses the document at `start`, leaves `end` after it, and hands its root on. */
bool gp_xml_read(gp_reader_t *reader, const char *start, const char **end,
                 gp_xml_reader_t *read_root);

#endif
