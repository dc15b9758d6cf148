#include "engine/control/absence.h"

#include "engine/control/control.h"
#include "engine/core/error.h"

#include <stdlib.h>

typedef struct absence {
    uint64_t comm, collective;
    int rank;
    char why[256];
} absence_t;

/* By communicator and collective. */
static gp_map_t own, heard;

static void keep(gp_map_t *map, const absence_t *absence)
{
    gp_key_t key = gp_key(absence->comm, absence->collective);
    if (!gp_map_get(&own, key) && !gp_map_get(map, key))
        gp_map_put(map, key, memcpy(gp_alloc(sizeof *absence), absence, sizeof *absence));
}

void gp_absence_announce(gp_comm_t *comm, uint64_t collective, const char *why)
{
    absence_t absence = {comm->id, collective, gp_engine.rank, ""};
    void *others = gp_map_get(&heard, gp_key(comm->id, collective));
    if (comm->id == GP_COMM_FOREIGN)
        return;
    if (others)
        gp_map_remove(&heard, gp_key(comm->id, collective));
    free(others);
    snprintf(absence.why, sizeof absence.why, "%s", why);
    keep(&own, &absence);
    for (int peer = 0; peer < comm->peers; peer++)
        if (gp_comm_world_rank(comm, peer) != gp_engine.rank)
            gp_control_send(gp_comm_world_rank(comm, peer), GP_MSG_ABSENCE, &absence,
                            sizeof absence, NULL);
}

void gp_absence_on_message(int rank, const void *message)
{
    (void)rank;
    keep(&heard, message);
}

void gp_absences_progress(void)
{
    size_t cursor = 0;
    for (const absence_t *absence; heard.count && (absence = gp_map_next(&heard, &cursor));) {
        const gp_comm_t *comm = gp_comm_with_id(absence->comm);
        if (comm && comm->collectives_entered >= absence->collective)
            gp_abort_job("rank %d could not join a collective that this rank is in: %s",
                         absence->rank, absence->why);
    }
}

void gp_absences_close(void)
{
    gp_map_clear(&own, free);
    gp_map_clear(&heard, free);
}
