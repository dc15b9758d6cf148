#include "transport/gdr/gdr.h"

gp_gdr_t gp_gdr;

void gp_gdr_tell(int rank, const gp_gdr_message_t *message)
{
    gp_gdr.channel->send(rank, GP_PATH_GDR, message,
                         sizeof *message + message->key_bytes + message->address_bytes);
}
