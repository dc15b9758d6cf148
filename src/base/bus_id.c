#include "base/bus_id.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

gp_bus_id_t gp_bus_id_parse(const char *text)
{
    static const unsigned long most[] = {0xffffffff, 0xff, 0x1f, 7};
    static const char after[] = "::.";
    unsigned part[4];
    for (int i = 0; i < 4; i++) {
        char *end;
        unsigned long value = strtoul(text, &end, 16);
        if (!isxdigit((unsigned char)*text) || value > most[i] || *end != after[i])
            return GP_BUS_ID_NONE;
        part[i] = (unsigned)value;
        text = end + 1;
    }
    return gp_bus_id(part[0], part[1], part[2], part[3]);
}

gp_word_t gp_bus_id_name(gp_bus_id_t id)
{
    gp_word_t word = {""};
    if (id == GP_BUS_ID_NONE)
        return word;
    snprintf(word.text, sizeof word.text, "%04x:%02x:%02x.%x", (unsigned)(id >> 16),
             (unsigned)(id >> 8 & 0xff), (unsigned)(id >> 3 & 0x1f), (unsigned)(id & 7));
    return word;
}
