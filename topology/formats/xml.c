#include "topology/formats/xml.h"

#include <expat.h>
#include <stdlib.h>
#include <string.h>

typedef struct builder {
    gp_reader_t *reader;
    XML_Parser parser;
    gp_xml_t *root, *open;
    int first_line, depth, elements;
    bool stopped;
    size_t end; /* of the root, once it has closed */
} builder_t;

static int line_of(const builder_t *builder)
{
    return builder->first_line + (int)XML_GetCurrentLineNumber(builder->parser) - 1;
}

static void stop(builder_t *builder)
{
    builder->stopped = true;
    XML_StopParser(builder->parser, XML_FALSE);
}

static void open_element(void *data, const char *name, const char **attributes)
{
    builder_t *builder = data;
    if (builder->stopped)
        return;
    if (++builder->depth > GP_FILE_DEPTH || ++builder->elements > GP_FILE_ELEMENTS) {
        bool deep = builder->depth > GP_FILE_DEPTH;
        gp_reader_fault(
            builder->reader, line_of(builder), "there are more than %d %s, which is the limit",
            deep ? GP_FILE_DEPTH : GP_FILE_ELEMENTS, deep ? "levels of nesting" : "elements");
        stop(builder);
        return;
    }
    size_t bytes = strlen(name) + 2;
    for (const char **text = attributes; *text; text++)
        bytes += strlen(*text) + 1;
    gp_xml_t *element = gp_alloc(sizeof *element + bytes);
    char *out = stpcpy(element->strings, name) + 1;
    for (const char **text = attributes; *text; text++)
        out = stpcpy(out, *text) + 1;
    element->line = line_of(builder);
    gp_xml_t *parent = element->parent = builder->open;
    *(!parent ? &builder->root : parent->last ? &parent->last->next : &parent->first) = element;
    if (parent)
        parent->last = element;
    builder->open = element;
}

static void close_element(void *data, const char *name)
{
    builder_t *builder = data;
    (void)name;
    if (builder->stopped)
        return;
    builder->open = builder->open->parent;
    if (--builder->depth == 0) { /* a prompt or a fence may follow */
        builder->end = (size_t)(XML_GetCurrentByteIndex(builder->parser) +
                                XML_GetCurrentByteCount(builder->parser));
        stop(builder);
    }
}

static void add_text(void *data, const char *text, int length)
{
    gp_xml_t *element = ((builder_t *)data)->open;
    if (!element || element->first)
        return;
    for (int i = 0; i <= length; i++) {
        element->text = gp_grow(element->text, element->text_bytes + (size_t)i, 1);
        element->text[element->text_bytes + (size_t)i] = (char)(i < length ? text[i] : '\0');
    }
    element->text_bytes += (size_t)length;
}

static void destroy(gp_xml_t *element)
{
    while (element) {
        gp_xml_t *next = element->next;
        destroy(element->first);
        free(element->text);
        free(element);
        element = next;
    }
}

static void explain_failure(builder_t *builder)
{
    enum XML_Error error = XML_GetErrorCode(builder->parser);
    bool cut = error == XML_ERROR_NO_ELEMENTS || error == XML_ERROR_UNCLOSED_TOKEN;
    const gp_xml_t *open = builder->open;
    if (cut && open)
        gp_reader_fault(builder->reader, line_of(builder),
                        "the file is cut short: <%.40s> from line %d is not closed", open->strings,
                        open->line);
    else
        gp_reader_fault(builder->reader, line_of(builder), "the XML is %s: %s",
                        cut ? "cut short" : "damaged or cut", XML_ErrorString(error));
}

bool gp_xml_read(gp_reader_t *reader, const char *start, const char **end,
                 gp_xml_reader_t *read_root)
{
    builder_t builder = {.reader = reader,
                         .parser = XML_ParserCreate("UTF-8"),
                         .first_line = gp_reader_line(reader, start)};
    if (!builder.parser)
        gp_die("out of memory while reading XML");
    XML_SetUserData(builder.parser, &builder);
    XML_SetElementHandler(builder.parser, open_element, close_element);
    XML_SetCharacterDataHandler(builder.parser, add_text);
    XML_Parse(builder.parser, start, (int)strlen(start), XML_TRUE);
    if (!builder.stopped)
        explain_failure(&builder);
    XML_ParserFree(builder.parser);

    *end = start + builder.end;
    bool read = builder.end && read_root(reader, builder.root);
    destroy(builder.root);
    return read;
}

bool gp_xml_is(const gp_xml_t *element, const char *name)
{
    return element && strcmp(element->strings, name) == 0;
}

const char *gp_xml_get(const gp_xml_t *element, const char *attribute)
{
    if (!element)
        return NULL;
    for (const char *name = element->strings + strlen(element->strings) + 1; *name;) {
        const char *value = name + strlen(name) + 1;
        if (strcmp(name, attribute) == 0)
            return value;
        name = value + strlen(value) + 1;
    }
    return NULL;
}

const gp_xml_t *gp_xml_child(const gp_xml_t *element, const char *name)
{
    const gp_xml_t *child = element ? element->first : NULL;
    while (child && !gp_xml_is(child, name))
        child = child->next;
    return child;
}

bool gp_xml_has(const gp_xml_t *element, const char *attribute, const char *value)
{
    const char *found = gp_xml_get(element, attribute);
    return found && strcmp(found, value) == 0;
}

bool gp_xml_refuse(gp_reader_t *reader, const gp_xml_t *element, const char *attribute,
                   const char *wanted)
{
    const char *value = gp_xml_get(element, attribute);
    if (!value)
        return gp_refuse(reader, element->line, "<%.40s> has no %s", element->strings, attribute);
    return gp_refuse(reader, element->line, "%s=\"%.60s\" is not %s", attribute, value, wanted);
}

static const char *given(const gp_xml_t *element, const char *attribute)
{
    const char *text = gp_xml_get(element, attribute);
    return text && *text ? text : NULL;
}

bool gp_xml_int(gp_reader_t *reader, const gp_xml_t *element, const char *attribute, int least,
                int most, int *value)
{
    const char *text = given(element, attribute);
    if (!text)
        return true;
    char *end;
    long long number = strtoll(text, &end, strncmp(text, "0x", 2) ? 10 : 16);
    if (*end || number < least || number > most) {
        char wanted[64];
        snprintf(wanted, sizeof wanted, "a whole number from %d to %d", least, most);
        return gp_xml_refuse(reader, element, attribute, wanted);
    }
    *value = (int)number;
    return true;
}

bool gp_xml_rate(gp_reader_t *reader, const gp_xml_t *element, const char *attribute, double *value)
{
    const char *text = given(element, attribute);
    if (!text)
        return true;
    /* Old releases of hwloc wrote the decimal sign of the user's locale. */
    char plain[64];
    snprintf(plain, sizeof plain, "%s", text);
    plain[strcspn(plain, ",")] = strchr(plain, ',') ? '.' : '\0';
    char *end;
    double rate = strtod(plain, &end);
    if (*end || !(rate >= 0 && rate <= GP_FILE_MOST_GB_PER_S))
        return gp_xml_refuse(reader, element, attribute, "a rate");
    *value = rate;
    return true;
}

bool gp_xml_mask(gp_reader_t *reader, const gp_xml_t *element, const char *attribute,
                 gp_cpus_t *cpus)
{
    const char *text = given(element, attribute);
    return !text || gp_cpus_parse_mask(text, cpus) ||
           gp_xml_refuse(reader, element, attribute, "a mask of up to 8192 CPUs");
}

bool gp_xml_bus_id(gp_reader_t *reader, const gp_xml_t *element, const char *attribute,
                   gp_bus_id_t *bus_id)
{
    const char *text = given(element, attribute);
    return !text || (*bus_id = gp_bus_id_parse(text)) != GP_BUS_ID_NONE ||
           gp_xml_refuse(reader, element, attribute, "a PCI address such as 0000:3b:00.0");
}
