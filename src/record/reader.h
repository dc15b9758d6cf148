/* Reads receipt files, finished or not. */
#ifndef GP_RECORD_READER_H
#define GP_RECORD_READER_H

#include "record/facts.h"
#include "record/stay.h"

#include <gpupath.h>

typedef struct gp_file {
    char *path;
    gp_file_header_t header; /* as this version has it, with printable strings */
    bool cut;                /* shorter than its writer left it */
    bool damaged;            /* reading has passed over something in it */
} gp_file_t;

/* The files of one run, in rank order. */
typedef struct gp_run {
    gp_file_t *files;
    size_t count;
    size_t other_runs; /* in the same folder */
} gp_run_t;

/* Opens the run called `name` in a folder, or its newest if that is NULL or "newest". `path` may
 * also be a single rank's file. */
gpupath_status_t gp_run_open(const char *path, const char *name, gp_run_t *run);
void gp_run_close(gp_run_t *run);

typedef struct gp_run_names {
    char **all; /* oldest first; one that is NULL for a single rank's file */
    size_t count;
} gp_run_names_t;

/* It fails unless there is at least one. */
gpupath_status_t gp_runs_list(const char *path, gp_run_names_t *names);
void gp_run_names_free(gp_run_names_t *names);

typedef void gp_visit_t(const gp_file_t *file, const gp_receipt_t *receipt, void *argument);

/* Visits each whole receipt in the blocks of one type, in the order of the file. */
gpupath_status_t gp_file_read(gp_file_t *file, gp_block_type_t type, gp_visit_t *visit,
                              void *argument);

typedef void gp_stay_visit_t(const gp_stay_t *stay, void *argument);
/* The same for either type of block that holds stays. */
gpupath_status_t gp_file_stays(gp_file_t *file, gp_block_type_t type, gp_stay_visit_t *visit,
                               void *argument);

/* Names are made safe to print; a site's path is as it was written. */
gpupath_status_t gp_file_facts(const gp_file_t *file, gp_facts_t *facts);

#endif
