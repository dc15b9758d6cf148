#include "topology/export/export.h"

#include <string.h>

void gp_xml_write_text(const char *text, FILE *to)
{
    for (; *text; text++) {
        if (strchr("<>&\"'", *text))
            fprintf(to, "&#%d;", *text);
        else
            fputc(*text, to);
    }
}
