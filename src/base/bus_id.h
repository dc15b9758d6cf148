/* A PCI address in one word, so that comparing words orders by domain, bus, device, function. */
#ifndef GP_BASE_BUS_ID_H
#define GP_BASE_BUS_ID_H

#include "base/terms.h"

typedef uint64_t gp_bus_id_t;

#define GP_BUS_ID_NONE UINT64_MAX

static inline gp_bus_id_t gp_bus_id(unsigned domain, unsigned bus, unsigned device,
                                    unsigned function)
{
    return (uint64_t)domain << 16 | bus << 8 | device << 3 | function;
}

/* Takes either case and any width of domain; GP_BUS_ID_NONE for anything else. */
gp_bus_id_t gp_bus_id_parse(const char *text);
/* As sysfs spells it: "0000:3b:00.0". Empty for GP_BUS_ID_NONE. */
gp_word_t gp_bus_id_name(gp_bus_id_t id);

#endif
