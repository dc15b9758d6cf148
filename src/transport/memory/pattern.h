/* With ACS or an IOMMU in the way, the driver and the NIC allow transfers that deliver zeros or
 * never end. So each rank keeps a beacon on its GPU, a few KiB of known bytes, and a receiver moves
 * that before it trusts a direct path with a message. */
#ifndef GP_TRANSPORT_MEMORY_PATTERN_H
#define GP_TRANSPORT_MEMORY_PATTERN_H

#include "transport/transport.h"

typedef struct gp_pattern_bytes {
    uint64_t words[512];
} gp_pattern_bytes_t;

enum {
    GP_BEACON_LANDINGS = 64,
    GP_BEACON_SLATES = 1021, /* a prime, so that no launcher's round of ranks shares one */
    GP_SLATE_BYTES = 128
};

/* How it lies on the GPU. */
typedef struct gp_beacon_layout {
    gp_pattern_bytes_t pattern;
    gp_pattern_bytes_t landings[GP_BEACON_LANDINGS]; /* for other ranks' patterns */
    char slates[GP_BEACON_SLATES][GP_SLATE_BYTES];   /* for other ranks' test writes */
} gp_beacon_layout_t;

typedef struct gp_beacon {
    gp_transfer_t transfer; /* its buffer and context, as a sender's */
    gp_beacon_offer_t offer;
    uint64_t landings_taken;
    unsigned tries; /* to make it, and to export it */
    uint64_t retry_at;
    bool stuck; /* a copy into it has not ended */
} gp_beacon_t;

/* NULL while the GPU has no room for it. */
gp_beacon_t *gp_beacon_of(gp_context_t *context);
gp_beacon_offer_t gp_beacon_offer(gp_context_t *context, const gp_settings_t *settings);
/* What a beacon holds, whichever rank's it is. */
void gp_beacon_pattern(const gp_beacon_offer_t *beacon, gp_pattern_bytes_t *pattern);

bool gp_beacon_has_landing(const gp_beacon_t *own);
/* Takes one, and clears it. */
CUresult gp_beacon_take_landing(gp_beacon_t *own, char **landing);
void gp_beacon_give_landing(gp_beacon_t *own, const char *landing);
/* Sets whether the landing begins with those bytes. */
CUresult gp_beacon_compare(const gp_beacon_t *own, const char *landing, const void *wanted,
                           size_t bytes, bool *same);

/* Once no other rank has them mapped. */
void gp_beacons_free(void);

#endif
