#include "topology/formats/reader.h"
#include "base/safe_text.h"

#include <stdarg.h>

void gp_reader_fault(gp_reader_t *reader, int line, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(reader->cause, sizeof reader->cause, format, args);
    va_end(args);
    gp_text_make_printable(reader->cause); /* it may quote the file */
    reader->line = line;
}

int gp_reader_line(const gp_reader_t *reader, const char *at)
{
    int line = 1;
    for (const char *c = reader->text; c < at; c++)
        line += *c == '\n' && c[1];
    return line;
}

static bool has_room(gp_reader_t *reader, int line, int count, int most, const char *what)
{
    return count < most ||
           gp_refuse(reader, line, "there are more than %d %s, which is the limit", most, what);
}

bool gp_reader_add_pci(gp_reader_t *reader, int line, gp_pci_t pci, int *index)
{
    int depth = 0;
    for (int above = pci.parent; above != GP_NONE; above = reader->topo->pci[above].parent)
        depth++;
    if (!has_room(reader, line, depth, GP_FILE_PCI_DEPTH, "levels in the PCIe tree") ||
        !has_room(reader, line, reader->topo->pci_count, GP_FILE_PCI_NODES,
                  "PCI bridges and devices"))
        return false;
    *index = gp_topo_add_pci(reader->topo, pci);
    return true;
}

static bool is_free(gp_reader_t *reader, int line, gp_bus_id_t bus_id)
{
    for (int i = 0; i < gp_device_count(reader->topo) && bus_id != GP_BUS_ID_NONE; i++)
        if (gp_device_place(reader->topo, i)->bus_id == bus_id)
            return gp_refuse(reader, line, "a second device has the bus id %s",
                             gp_bus_id_name(bus_id).text);
    return true;
}

gp_gpu_t *gp_reader_add_gpu(gp_reader_t *reader, int line, gp_place_t at)
{
    bool fits = has_room(reader, line, reader->topo->gpu_count, GP_MAX_GPUS, "GPUs");
    return fits && is_free(reader, line, at.bus_id) ? gp_topo_add_gpu(reader->topo, at) : NULL;
}

gp_nic_t *gp_reader_add_nic(gp_reader_t *reader, int line, gp_place_t at)
{
    bool fits = has_room(reader, line, reader->topo->nic_count, GP_FILE_NICS, "NICs");
    return fits && is_free(reader, line, at.bus_id) ? gp_topo_add_nic(reader->topo, at) : NULL;
}

bool gp_reader_add_numa(gp_reader_t *reader, int line, const gp_numa_t *numa)
{
    if (gp_topo_find_numa(reader->topo, numa->index))
        return gp_refuse(reader, line, "there is a second NUMA node %d", numa->index);
    if (!has_room(reader, line, reader->topo->numa_count, GP_FILE_NUMA_NODES, "NUMA nodes"))
        return false;
    gp_topo_add_numa(reader->topo, numa);
    return true;
}
