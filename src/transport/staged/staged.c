#include "transport/staged/staged.h"

gp_staged_t gp_staged;

void gp_staged_tell(int rank, const gp_staged_message_t *message)
{
    gp_staged.channel->send(rank, GP_PATH_STAGED, message, sizeof *message);
}

bool gp_staged_is_starved(uint64_t *since)
{
    uint64_t now = gp_now();
    *since = *since ? *since : now;
    return now - *since > 2 * GP_STAGED_STALL;
}
