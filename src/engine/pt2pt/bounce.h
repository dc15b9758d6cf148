/* Host memory on which a device receive is posted, in case the sender's buffer is host memory.
 * Its pages cost nothing until such a message really arrives. Needs the lock. */
#ifndef GP_ENGINE_PT2PT_BOUNCE_H
#define GP_ENGINE_PT2PT_BOUNCE_H

#include "engine/datatype/datatype.h"

typedef struct gp_bounce {
    struct gp_bounce *next;
    char *data; /* aligned to GP_BOUNCE_ALIGNMENT */
    unsigned size_class;
    size_t touched;
} gp_bounce_t;

enum { GP_BOUNCE_ALIGNMENT = 64 };

/* NULL if there is no address space for it. */
gp_bounce_t *gp_bounce_take(size_t bytes);
/* For a message that may never come. It is NULL too if the program could come to miss the address
 * space or the mapping. */
gp_bounce_t *gp_bounce_reserve(size_t bytes);
void gp_bounce_give(gp_bounce_t *bounce, size_t bytes_landed);
/* How to post a receive of `bytes` on it. Give the result to gp_bounce_posted afterwards. */
gp_packed_t gp_bounce_post(const gp_bounce_t *bounce, size_t bytes);
void gp_bounce_posted(const gp_bounce_t *bounce, gp_packed_t *packed);
void gp_bounces_close(void);

#endif
