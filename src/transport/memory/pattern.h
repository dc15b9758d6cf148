/* With ACS or an IOMMU in the way, the driver and the NIC allow transfers that deliver zeros or
 * never end. So each rank keeps a test pattern on its GPU, a few KiB of known bytes, and a receiver
 * moves that before it trusts a direct path with a message. */
#ifndef GP_TRANSPORT_MEMORY_PATTERN_H
#define GP_TRANSPORT_MEMORY_PATTERN_H

#include "transport/transport.h"

typedef struct gp_pattern_bytes {
    uint64_t words[512];
} gp_pattern_bytes_t;

enum {
    GP_TEST_PATTERN_TARGETS = 64,
    GP_TEST_PATTERN_WRITE_SLOTS =
        1021, /* a prime, so that no launcher's round of ranks shares one */
    GP_WRITE_SLOT_BYTES = 128
};

/* How it lies on the GPU. */
typedef struct gp_test_pattern_layout {
    gp_pattern_bytes_t pattern;
    gp_pattern_bytes_t targets[GP_TEST_PATTERN_TARGETS]; /* for other ranks' patterns */
    char write_slots[GP_TEST_PATTERN_WRITE_SLOTS]
                    [GP_WRITE_SLOT_BYTES]; /* for other ranks' test writes */
} gp_test_pattern_layout_t;

typedef struct gp_test_pattern {
    gp_transfer_t transfer; /* its buffer and context, as a sender's */
    gp_test_pattern_offer_t offer;
    uint64_t targets_taken;
    unsigned tries; /* to make it, and to export it */
    uint64_t retry_at;
    bool stuck; /* a copy into it has not ended */
} gp_test_pattern_t;

/* NULL while the GPU has no room for it. */
gp_test_pattern_t *gp_test_pattern_of(gp_context_t *context);
gp_test_pattern_offer_t gp_test_pattern_offer(gp_context_t *context, const gp_settings_t *settings);
/* What a test pattern holds, whichever rank's it is. */
void gp_test_pattern_bytes(const gp_test_pattern_offer_t *test_pattern,
                           gp_pattern_bytes_t *pattern);

bool gp_test_pattern_has_target(const gp_test_pattern_t *own);
/* Takes one, and clears it. */
CUresult gp_test_pattern_take_target(gp_test_pattern_t *own, char **target);
void gp_test_pattern_give_target(gp_test_pattern_t *own, const char *target);
/* Sets whether the target begins with those bytes. */
CUresult gp_test_pattern_compare(const gp_test_pattern_t *own, const char *target,
                                 const void *wanted, size_t bytes, bool *same);

/* Once no other rank has them mapped. */
void gp_test_patterns_free(void);

#endif
