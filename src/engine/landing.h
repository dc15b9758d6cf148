/* Host memory on which a device receive is posted, in case the sender's buffer is host memory.
 * Its pages cost nothing until such a message really arrives. */
#ifndef GP_ENGINE_LANDING_H
#define GP_ENGINE_LANDING_H

#include <stdbool.h>
#include <stddef.h>

typedef struct gp_landing {
    struct gp_landing *next;
    char *data;
    unsigned size_class;
    size_t touched;
    bool guarded;
} gp_landing_t;

/* NULL if there is no address space for it. */
gp_landing_t *gp_landing_take(size_t bytes);
void gp_landing_give(gp_landing_t *landing, size_t bytes_landed);
void gp_landings_close(void);

#endif
