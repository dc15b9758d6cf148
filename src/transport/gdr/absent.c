/* Stands in for the gdr path in a build without UCX's headers. */
#include "transport/transport.h"

static const gp_channel_t *channel;

static void absent_open(const gp_channel_t *given, const gp_settings_t *settings)
{
    (void)settings;
    channel = given;
}

static void absent_offer(const gp_transfer_t *transfer, gp_offer_t *offer)
{
    (void)transfer, (void)offer;
}

static void absent_start(gp_transfer_t *transfer)
{
    gp_nic_id_t nic;
    gp_reason_t reason = channel->choose_nic(transfer, false, GP_PATH_GDR, &nic);
    transfer->outcome.reason = reason ? reason : GP_REASON_NO_GDR;
    transfer->outcome.error = GP_NO_DRIVER_ERROR;
    transfer->finished(transfer);
}

static void absent_deliver(int rank, const void *message)
{
    (void)rank, (void)message;
}

static bool absent_progress(void)
{
    return false;
}

static void absent_close(void)
{
}

const gp_transport_ops_t gp_gdr_ops = {
    .open = absent_open,
    .offer = absent_offer,
    .start = absent_start,
    .deliver = absent_deliver,
    .progress = absent_progress,
    .close = absent_close,
};
