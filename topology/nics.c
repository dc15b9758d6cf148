/* Which NIC each GPU uses. */
#include "base/status.h"
#include "topology/topo.h"

#include <stdlib.h>

static gp_link_class_t class_of(const gp_topo_t *topo, const bool *usable, int gpu, int nic)
{
    if (gpu == GP_NONE || (usable && !usable[nic]))
        return GP_LINK_UNKNOWN;
    return gp_topo_pcie_class(topo, gpu, gp_device_of_nic(topo, nic));
}

typedef struct choice {
    gp_link_class_t class_; /* of the nearest NICs */
    int ties;               /* how many those are */
} choice_t;

static choice_t choice_of(const gp_topo_t *topo, const bool *usable, int gpu)
{
    choice_t choice = {GP_LINK_UNKNOWN, 0};
    for (int nic = 0; nic < topo->nic_count; nic++) {
        gp_link_class_t class_ = class_of(topo, usable, gpu, nic);
        if (class_ != GP_LINK_UNKNOWN && (!choice.ties || class_ < choice.class_))
            choice = (choice_t){class_, 0};
        choice.ties += class_ != GP_LINK_UNKNOWN && class_ == choice.class_;
    }
    /* A NIC of the GPU's own node is nearer than one across sockets, by an unknown amount. */
    for (int nic = 0; nic < topo->nic_count && choice.class_ == GP_LINK_SYS; nic++)
        if (topo->nics[nic].at.numa != GP_NONE &&
            topo->nics[nic].at.numa == topo->gpus[gpu].at.numa &&
            gp_topo_pcie_class(topo, gpu, gp_device_of_nic(topo, nic)) == GP_LINK_UNKNOWN)
            choice.ties = 0;
    return choice;
}

void gp_topo_spread_nics(const gp_topo_t *topo, const bool *usable, const int *gpus, int count,
                         int *nics)
{
    int *users = gp_alloc((size_t)topo->nic_count * sizeof *users);
    choice_t *choices = gp_alloc((size_t)count * sizeof *choices);
    for (int i = 0; i < count; i++)
        choices[i] = choice_of(topo, usable, gpus[i]);
    /* Those with the least choice go first, so that the others can make way. */
    for (int ties = 0; ties <= topo->nic_count; ties++) {
        for (int i = 0; i < count; i++) {
            if (choices[i].ties != ties)
                continue;
            int best = GP_NONE;
            for (int nic = 0; nic < topo->nic_count && ties; nic++)
                if (class_of(topo, usable, gpus[i], nic) == choices[i].class_ &&
                    (best == GP_NONE || users[nic] < users[best] ||
                     (users[nic] == users[best] && nic == nics[i])))
                    best = nic;
            nics[i] = best;
            if (best != GP_NONE)
                users[best]++;
        }
    }
    free(choices);
    free(users);
}
