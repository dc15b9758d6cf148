/* Every GPUPATH_* variable. The table in settings.c defines, parses and documents them. */
#ifndef GP_BASE_SETTINGS_H
#define GP_BASE_SETTINGS_H

#include <gpupath.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum { GP_EAGER_MAX = 64 << 10, GP_RING_UNIT = 64 << 10 };

typedef enum gp_progress_mode { GP_PROGRESS_AUTO, GP_PROGRESS_THREAD } gp_progress_mode_t;

typedef enum gp_mover_mode { GP_MOVE_AUTO, GP_MOVE_BY_GPUPATH, GP_MOVE_BY_MPI } gp_mover_mode_t;

typedef enum gp_bind_mode { GP_BIND_OFF, GP_BIND_FIRST, GP_BIND_BY_RANK } gp_bind_mode_t;

#define GP_BIND_DONE "done"

typedef struct gp_settings {
    const char *out, *node, *sysroot;
    uint64_t mover;                 /* gp_mover_mode_t */
    uint64_t path;                  /* gp_path_t */
    uint64_t peer_reach, gdr_reach; /* gp_link_class_t; unknown leaves it to the planner */
    uint64_t bind;                  /* gp_bind_mode_t */
    uint64_t progress;              /* gp_progress_mode_t */
    uint64_t summary, receipt_limit, eager, chunk, ring, map_entries, map_bytes, init_timeout;
    uint64_t register_entries, register_bytes, gdr_timeout, scratch, collective_min, learn, batch,
        sync;
    uint64_t peer_check; /* gp_answer_t; unknown is between two GPUs only */
    uint64_t peer_timeout;
    uint64_t pass_through; /* gp_answer_t */
} gp_settings_t;

/* Reads the environment. A malformed value fails, naming the variable. */
gpupath_status_t gp_settings_load(gp_settings_t *settings);
/* For each rank of a job of that many. */
uint64_t gp_settings_receipt_limit(const gp_settings_t *settings, int ranks);
/* That one setting, which cannot be malformed, for code that needs no other. */
const char *gp_settings_sysroot(void);
/* Logs each GPUPATH_* variable in the environment that is not a setting. */
void gp_settings_warn_unknown(void);
/* Writes the table in Markdown, which reads well enough on a terminal too. */
void gp_settings_describe(FILE *to);

#endif
