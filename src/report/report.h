/* A run's receipts, read one rank at a time so that memory does not grow with them. */
#ifndef GP_REPORT_REPORT_H
#define GP_REPORT_REPORT_H

#include "findings/rank.h"
#include "output/json.h"
#include "record/reader.h"
#include "report/filter.h"

typedef struct gp_report {
    gp_run_t run;
    gp_filter_t filter;
    bool simulated;
    bool watched;            /* MPI moved every message */
    bool joins;              /* it moved some device messages at least */
    bool has_nodes;          /* its files are from more than one */
    gpupath_status_t status; /* after a failure, nothing more is read */
    gp_map_t machines, names;
    struct gp_places *places;
    struct gp_join *join; /* made when it is first needed */
} gp_report_t;

/* One rank, while it is being read. */
typedef struct gp_source {
    gp_report_t *report;
    gp_file_t *file;
    int rank;
    gp_facts_t facts;
    gp_map_t names; /* by the fact that gives each */
} gp_source_t;

/* The place of its file in the run. */
static inline int gp_source_index(const gp_source_t *source)
{
    return (int)(source->file - source->report->run.files);
}

/* As gp_run_open. Set the filter first, and zero the rest. */
gpupath_status_t gp_report_open(gp_report_t *report, const char *path, const char *name);
void gp_report_close(gp_report_t *report);

typedef struct gp_run_choice {
    const char *path;
    const char *name; /* NULL for every run */
    gp_filter_t filter;
} gp_run_choice_t;

typedef void gp_report_visit_t(gp_report_t *report, void *argument);
/* Opens each in turn, oldest first, having said whether there are several. */
gpupath_status_t gp_reports_each(const gp_run_choice_t *runs, bool *several,
                                 gp_report_visit_t *visit, void *argument);

/* NULL if the rank left none. */
const gp_file_t *gp_report_file(const gp_report_t *report, int rank);
/* Whether every rank got through MPI_Finalize, and left a file. */
bool gp_report_is_finished(const gp_report_t *report);
/* Marks a finished file as damaged if its totals count more than its single receipts. */
void gp_report_count_receipts(gp_report_t *report);
/* Whether every file is there, and none is cut or damaged; and for the second, whether no single
 * receipt was dropped either. Ask after reading. */
bool gp_report_has_totals(const gp_report_t *report);
bool gp_report_is_whole(const gp_report_t *report);
/* Until the last transfer or call ended; for a rank that did not finish, until it was last seen. */
uint64_t gp_file_length_ns(const gp_file_t *file);
uint64_t gp_report_length_ns(const gp_report_t *report);
/* A copy that lasts as long as the report. Equal texts get one address. */
const char *gp_report_keep(gp_report_t *report, const char *text);

typedef void gp_source_visit_t(gp_source_t *source, void *argument);
/* On a terminal it shows `doing`, and how far it has got. */
void gp_report_each_rank(gp_report_t *report, const char *doing, gp_source_visit_t *visit,
                         void *argument);

/* Visits the rank of one file. */
void gp_report_one_rank(gp_report_t *report, size_t file, gp_source_visit_t *visit, void *argument);

/* Its node's, or NULL. The report owns it. */
gp_topo_t *gp_source_machine(gp_source_t *source);
/* For the bandwidths that it expects. Clear it with gp_rank_clear. */
gp_rank_t gp_source_rank(gp_source_t *source);
/* These give "" for what is unknown, and text that lasts as long as the report. */
const char *gp_source_place(gp_source_t *source, unsigned site);
const char *gp_source_region(gp_source_t *source, unsigned site);
const char *gp_source_comm_name(gp_source_t *source, uint64_t comm);
const char *gp_source_evidence(gp_source_t *source, unsigned evidence);
const char *gp_source_nic(gp_source_t *source, gp_link_t link);
/* Whether the receipt's other rank is known to be on this node. */
bool gp_source_is_near(const gp_source_t *source, const gp_receipt_t *receipt);

typedef void gp_receipt_visit_t(gp_source_t *source, const gp_receipt_t *receipt, void *argument);
/* With no regard to the filter. A watched run's come joined with the other side's. */
void gp_source_read(gp_source_t *source, gp_block_type_t type, gp_receipt_visit_t *visit,
                    void *argument);
/* As the rank wrote them: not joined, and with the collectives that are no transfers. */
void gp_source_read_raw(gp_source_t *source, gp_block_type_t type, gp_receipt_visit_t *visit,
                        void *argument);
void gp_source_stays(gp_source_t *source, gp_block_type_t type, gp_stay_visit_t *visit,
                     void *argument);
/* Those of the filter's paths, sizes and times. */
void gp_source_totals(gp_source_t *source, gp_receipt_visit_t *visit, void *argument);
/* Whether the filter has this rank and that receipt's peer. */
bool gp_source_selects(const gp_source_t *source, const gp_receipt_t *receipt);
/* Whether a table of messages counts it: each message once, if the filter has either end of it. */
bool gp_source_speaks_for(const gp_source_t *source, const gp_receipt_t *total);
/* The same with no filter. */
bool gp_source_speaks_in_run(const gp_source_t *source, const gp_receipt_t *total);

#endif
