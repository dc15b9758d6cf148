#include "base/node.h"

#include "base/hash.h"

#include <stdio.h>
#include <sys/stat.h>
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
    /* CUDA IPC and the shared ring find another process by its PID, and CUDA meets it in /dev/shm.
     */
    struct stat processes = {0};
    struct stat memory = {0};
    stat("/proc/self/ns/pid", &processes);
    stat("/dev/shm", &memory);
    node.machine = node.id;
    node.id = gp_hash_pair(gp_hash_pair(node.machine, processes.st_ino), memory.st_dev);
    return node;
}
