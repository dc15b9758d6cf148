#include "transport/gdr/proof.h"

#include "base/status.h"

#include <ctype.h>
#include <string.h>

/* `lane` is like "rc_mlx5/mlx5_0:1", perhaps followed by "/path0". */
static bool is_on_port(const char *lane, const char *port)
{
    static const char *const transports[] = {"rc_verbs/", "rc_mlx5/", "dc_mlx5/", "srd/"};
    for (size_t i = 0; i < GP_COUNT(transports); i++) {
        const char *device = lane + strlen(transports[i]);
        if (strncmp(lane, transports[i], strlen(transports[i])) == 0)
            return strncmp(device, port, strlen(port)) == 0 &&
                   !isalnum((unsigned char)device[strlen(port)]);
    }
    return false;
}

bool gp_gdr_is_proof(const char *description, const char *port)
{
    static const char *const against[] = {"emulation", "copy-in",    "copy-out", "stub",
                                          "rndv",      "rendezvous", "host"};
    const char *lanes = strstr(description, "zero-copy");
    int count = 0;
    if (!lanes || !strstr(description, "get") ||
        !memmem(description, (size_t)(lanes - description), "cuda", 4))
        return false;
    for (size_t i = 0; i < GP_COUNT(against); i++)
        if (strstr(description, against[i]))
            return false;
    for (const char *word = lanes; *word; word += strspn(word, " ")) {
        size_t length = strcspn(word, " ");
        if (memchr(word, '/', length) && strncmp(word, "MB/s", length) != 0 &&
            (count++, !is_on_port(word, port)))
            return false;
        word += length;
    }
    return count > 0;
}
