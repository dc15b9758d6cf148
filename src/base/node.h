/* Which machine this process is on. */
#ifndef GP_BASE_NODE_H
#define GP_BASE_NODE_H

#include <stdint.h>

typedef struct gp_node {
    char name[64];
    uint64_t machine;
    uint64_t id; /* equal for processes of one machine that can also share memory */
} gp_node_t;

/* A non-empty `name` stands in for the host name. */
gp_node_t gp_node_identify(const char *name);

#endif
