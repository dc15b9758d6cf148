#include "base/node.h"

#include "base/hash.h"

#include <stdio.h>
#include <unistd.h>

gp_node_t gp_node_identify(const char *name)
{
    gp_node_t node = {0};
    if (*name)
        snprintf(node.name, sizeof node.name, "%s", name);
    else
        gethostname(node.name, sizeof node.name - 1);
    node.id = gp_hash_text(1, *name ? name : node.name);

    /* Host names repeat across containers and cloned machines; the boot id does not. */
    char boot[64];
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
    if (file) {
        if (fgets(boot, sizeof boot, file))
            node.id = gp_hash_text(node.id, boot);
        fclose(file);
    }
    return node;
}
