/* Starting inside MPI_Init, and stopping inside MPI_Finalize. */
#include "config.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/stack.h"
#include "base/status.h"
#include "bind/bind.h"
#include "engine/collective/run.h"
#include "engine/control/absence.h"
#include "engine/control/control.h"
#include "engine/engine.h"
#include "engine/fallback/host_op.h"
#include "engine/progress/helper.h"
#include "engine/progress/progress.h"
#include "engine/pt2pt/bounce.h"
#include "engine/pt2pt/bypass.h"
#include "engine/pt2pt/complete.h"
#include "engine/pt2pt/deferred.h"
#include "engine/pt2pt/eager_limit.h"
#include "engine/pt2pt/envelope.h"
#include "engine/pt2pt/match.h"
#include "engine/pt2pt/outbox.h"
#include "engine/pt2pt/rndv_recv.h"
#include "engine/pt2pt/rndv_send.h"
#include "engine/pt2pt/roll_call.h"
#include "engine/route/costs.h"
#include "engine/route/route.h"
#include "engine/summary.h"
#include "engine/taps/ipc.h"
#include "engine/taps/trust.h"
#include "engine/taps/verdict.h"
#include "engine/trace/identity.h"
#include "loader/engines.h"
#include "transport/memory/pattern.h"

#include <stdlib.h>
#include <unistd.h>

static bool ever_ran;
static gp_trust_t trust; /* the whole job's */
static bool trusted_within_nodes;

static struct hello {
    uint64_t release, collective_min, watching;
    char run[40];
    gp_job_id_t job;
} hello;

void gpupath_engine_prefer(int path, int mover)
{
    gp_lock();
    gp_engine.settings.path = (uint64_t)path;
    gp_movers_force((gp_mover_mode_t)mover);
    gp_unlock();
}

bool gpupath_engine_trusts_mpi(const char **why)
{
    *why = trust.why;
    return trust.trusted;
}

/* A rank without gpupath would read placeholders as empty messages, so the job may not go on. */
static void await_every_rank(MPI_Request *request, uint64_t deadline)
{
    for (int done = 0; !done;) {
        PMPI_Test(request, &done, MPI_STATUS_IGNORE);
        if (!done && gp_now() > deadline)
            gp_abort_job(
                "not every rank loaded gpupath within %d s. Start each program of the job with "
                "`gpupath run`, link each with libgpupath-mpi, or call gpupath_init() in each. "
                "If the job is only slow to start, raise GPUPATH_INIT_TIMEOUT",
                (int)gp_engine.settings.init_timeout);
    }
}

/* Names sort by time, which is how a report finds the newest run. */
static void name_run(char *run, size_t room)
{
    uint64_t now = gp_clock_read(CLOCK_REALTIME);
    time_t seconds = (time_t)(now / GP_SECOND);
    struct tm utc;
    size_t used = strftime(run, room, "%Y%m%d-%H%M%S", gmtime_r(&seconds, &utc));
    snprintf(run + used, room - used, "-%03d-%04x", (int)(now / GP_MILLISECOND % 1000),
             (unsigned)(gp_hash_pair(gp_engine.node.id, (uint64_t)getpid()) & 0xffff));
}

static void meet_other_ranks(int programs_level)
{
    const uint64_t release = gp_hash_text(0, PACKAGE_VERSION);
    uint64_t deadline = gp_now() + gp_engine.settings.init_timeout * GP_SECOND;
    MPI_Request request;
    hello.release = release;
    hello.collective_min = gp_engine.settings.collective_min;
    const bool watching = gp_engine.settings.mover == GP_MOVE_BY_MPI;
    hello.watching = watching;
    name_run(hello.run, sizeof hello.run);
    hello.job = gp_job_id();
    PMPI_Comm_idup(MPI_COMM_WORLD, &gp_engine.comm, &request);
    await_every_rank(&request, deadline);
    PMPI_Comm_set_errhandler(gp_engine.comm, MPI_ERRORS_ARE_FATAL);
    /* A rank without gpupath can get this far, by duplicating MPI_COMM_WORLD itself. */
    enum { DRIVER, DISTRUSTS, KEEPS_MESSAGES, WARY_WITHIN_NODE, LACKS_COLLECTIVES, QUESTIONS };
    trust = gp_trust_mpi(programs_level > MPI_THREAD_FUNNELED);
    int any[QUESTIONS] = {gp_cu.loaded, !trust.trusted,
                          gp_engine.settings.mover != GP_MOVE_AUTO || gp_engine.settings.path ||
                              !gp_engine.interposed,
                          !gp_trust_within_node(), !gp_trust_collectives()};
    PMPI_Iallreduce(MPI_IN_PLACE, any, QUESTIONS, MPI_INT, MPI_MAX, gp_engine.comm, &request);
    await_every_rank(&request, deadline);
    PMPI_Bcast(&hello, sizeof hello, MPI_BYTE, 0, gp_engine.comm);
    trusted_within_nodes = !any[WARY_WITHIN_NODE];
    gp_engine.any_driver = any[DRIVER];
    if (trust.trusted && any[DISTRUSTS])
        trust = (gp_trust_t){false, "another rank does not trust it"};
    else if (trust.trusted && any[KEEPS_MESSAGES])
        trust = (gp_trust_t){false, "GPUPATH_MOVER or GPUPATH_PATH is not auto on every rank"};
    gp_engine.hands_over_collectives = trust.trusted && !any[LACKS_COLLECTIVES];
    gp_engine.settings.collective_min = hello.collective_min;
    if (hello.release != release)
        gp_abort_job("this is release " PACKAGE_VERSION ", and rank 0 loaded another");
    if (hello.watching != watching)
        gp_abort_job("some ranks only watch and others do not: give every rank the same "
                     "GPUPATH_MOVER, or start them all with `gpupath watch` or with `gpupath run`");
}

/* Freed requests may still have work on any rank. The job is quiet when every control message has
 * been received and nothing moves, twice running: ranks take their counts at different moments. */
static void drain(void)
{
    enum { SENT, RECEIVED, MOVING, COUNTS };
    for (uint64_t job[COUNTS], quiet_at = UINT64_MAX;;) {
        gp_requests_reap();
        uint64_t mine[COUNTS] = {[MOVING] = gp_progress()};
        mine[SENT] = gp_control_traffic().sent;
        mine[RECEIVED] = gp_control_traffic().received;
        MPI_Request request;
        PMPI_Iallreduce(mine, job, COUNTS, MPI_UINT64_T, MPI_SUM, gp_engine.comm, &request);
        for (int done = 0; !done; PMPI_Test(&request, &done, MPI_STATUS_IGNORE))
            if (!gp_progress())
                gp_nap(); /* other ranks may have hours to go */
        bool quiet = job[SENT] == job[RECEIVED] && !job[MOVING];
        if (quiet && job[SENT] == quiet_at)
            return;
        quiet_at = quiet ? job[SENT] : UINT64_MAX;
    }
}

static void print_summary(void *unused)
{
    (void)unused;
    gp_summary_print(hello.run);
}

static void sum_up(void)
{
    PMPI_Barrier(gp_engine.comm); /* the job's last transfer is over, and the clocks meet again */
    gp_writer_mark_end(gp_engine.writer, gp_now() - gp_engine.started_ns);
    gp_engine.running = gp_engine.watching = false;
    gp_stays_close();
    gp_metadata_close();
    gp_call_on_large_stack(print_summary, NULL);
}

static void stop_moving(void)
{
    gp_progress_stop();
    gp_writer_set_flag(gp_engine.writer, GP_FILE_FINALIZING);
    gp_control_finish();
    drain();
    gp_requests_reap();
    gp_bypass_settle(NULL);
    sum_up();
    gp_helper_stop();
    gp_outboxes_close();
    gp_control_close();
    gp_bypass_close();
    gp_absences_close();
    gp_agreements_close();
    gp_runs_close();
    gp_envelopes_close();
    gp_unexpected_close();
    gp_cost_entries_close();
    gp_movers_close();
    gp_requests_close();
    gp_host_ops_close();
    gp_bounces_close();
    PMPI_Barrier(gp_engine.comm); /* CUDA wants every importer to unmap before the owner frees */
    gp_test_patterns_free();
    gp_scratch_close();
    free(gp_engine.nodes);
}

static void stop_watching(void)
{
    gp_writer_set_flag(gp_engine.writer, GP_FILE_FINALIZING);
    sum_up();
    gp_watch_close();
}

/* MPI_Finalize deletes MPI_COMM_SELF's attributes last to first. This one was set first, so
 * libraries that still communicate in their own callbacks find the engine running. */
static int stop(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)comm, (void)key, (void)value, (void)extra;
    if (gp_engine.watching)
        stop_watching();
    else
        stop_moving();
    gp_verdicts_close();
    gp_routes_close();
    gp_contexts_close();
    gp_sites_close();
    gp_writer_close(gp_engine.writer);
    PMPI_Comm_free(&gp_engine.lenient);
    PMPI_Comm_free(&gp_engine.comm);
    gp_comms_close();
    free((void *)gp_engine.settings.out);
    return MPI_SUCCESS;
}

static void open_receipts(void)
{
    /* Every rank has just left one broadcast, which is what lines the nodes' clocks up. */
    gp_engine.started_ns = gp_now();
    uint64_t since_1970 = gp_clock_read(CLOCK_REALTIME);
    gp_engine.settings.out = gp_job_folder(gp_engine.settings.out, &hello.job, hello.run);
    gp_engine.traced = gp_nvtx_open();
    gp_engine.writer = gp_writer_open(&(gp_writer_options_t){
        .folder = gp_engine.settings.out,
        .run = hello.run,
        .host = gp_engine.node.name,
        .rank = gp_engine.rank,
        .ranks = gp_engine.ranks,
        .simulated = gp_cu.simulated,
        .machine = gp_engine.node.machine,
        .started_ns = since_1970,
        .limit = gp_settings_receipt_limit(&gp_engine.settings, gp_engine.ranks),
    });
    const char *binding = getenv("GPUPATH_BIND");
    if (binding && strcmp(binding, GP_BIND_DONE) == 0)
        gp_writer_set_flag(gp_engine.writer, GP_FILE_BOUND);
    else if (getenv("UCX_NET_DEVICES"))
        gp_writer_set_flag(gp_engine.writer, GP_FILE_NICS_NAMED);
    if (gp_engine.rank == 0)
        gp_identity_write(&hello.job);
}

static void listen_for_protocol(void)
{
    gp_control_listen(GP_MSG_HEADER, gp_match_on_header);
    gp_control_listen(GP_MSG_FIN, gp_rndv_send_on_fin);
    gp_control_listen(GP_MSG_REVOKE, gp_rndv_recv_on_revocation);
    gp_control_listen(GP_MSG_REPACK, gp_rndv_send_on_repack);
    gp_control_listen(GP_MSG_REPACKED, gp_rndv_recv_on_repacked);
    gp_control_listen(GP_MSG_PING, gp_bypass_on_ping);
    gp_control_listen(GP_MSG_ROLL_CALL, gp_roll_call_on_question);
    gp_control_listen(GP_MSG_ROLL_ANSWER, gp_roll_call_on_answer);
    gp_control_listen(GP_MSG_OUTBOX, gp_outbox_on_message);
    gp_control_listen(GP_MSG_ABSENCE, gp_absence_on_message);
    gp_control_listen(GP_MSG_ADVICE, gp_movers_on_advice);
    gp_control_listen(GP_MSG_BALLOT, gp_agreement_on_ballot);
    gp_control_listen(GP_MSG_PROBE, gp_eager_limit_on_probe);
    gp_control_listen(GP_MSG_STALE_HANDLE, gp_ipc_on_stale);
}

static void start_moving(int thread_level)
{
    gp_passthrough_takes_device_memory(); /* asked now, before gdr loads a UCX of its own */
    gp_heap_find();
    gp_engine.nodes = gp_alloc((size_t)gp_engine.ranks * sizeof *gp_engine.nodes);
    PMPI_Allgather(&gp_engine.node.id, 1, MPI_UINT64_T, gp_engine.nodes, 1, MPI_UINT64_T,
                   gp_engine.comm);
    for (int rank = 0; rank < gp_engine.ranks; rank++)
        gp_engine.spans_nodes |= gp_engine.nodes[rank] != gp_engine.node.id;
    gp_scratch_open(gp_engine.settings.scratch);
    gp_comms_open((gp_comm_hooks_t){.release = gp_deferred_flush, .audit = gp_bypass_settle});
    gp_types_open();
    gp_control_open(gp_route_nic, gp_helper_start);
    listen_for_protocol();
    if (trust.trusted)
        gp_movers_open(trusted_within_nodes);
    gp_engine.running = true;
    if (gp_progress_start(thread_level, gp_runs_progress) != GPUPATH_OK)
        gp_abort_job("%s", gp_cause());
}

static void start_watching(int thread_level)
{
    gp_engine.threaded = thread_level == MPI_THREAD_MULTIPLE;
    gp_comms_open((gp_comm_hooks_t){0});
    gp_watch_open();
    gp_engine.watching = true;
}

/* The program's level is lower than MPI's where gpupath has raised that for its own thread. */
static void start(int thread_level, int programs_level, bool interposed)
{
    PMPI_Comm_rank(MPI_COMM_WORLD, &gp_engine.rank);
    PMPI_Comm_size(MPI_COMM_WORLD, &gp_engine.ranks);
    gp_log_set_rank(gp_engine.rank);
    if (gp_engine.rank == 0)
        gp_settings_warn_unknown();
    gp_engine_load_driver();

    const int *largest_tag;
    int found;
    PMPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &largest_tag, &found);
    gp_engine.largest_tag = *largest_tag;
    MPI_Request none = MPI_REQUEST_NULL;
    PMPI_Wait(&none, &gp_engine.empty_status);
    gp_engine.interposed = interposed;
    PMPI_Comm_split(MPI_COMM_SELF, 0, 0, &gp_engine.lenient);
    PMPI_Comm_set_errhandler(gp_engine.lenient, MPI_ERRORS_RETURN);
    meet_other_ranks(programs_level);
    open_receipts();
    ever_ran = true;
    if (hello.watching)
        start_watching(thread_level);
    else
        start_moving(thread_level);
    if (programs_level == MPI_THREAD_MULTIPLE)
        gp_writer_set_flag(gp_engine.writer, GP_FILE_THREADED);
    gp_stays_open();

    int key;
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, stop, &key, NULL);
    PMPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    PMPI_Comm_free_keyval(&key);
}

int gp_engine_init(int *argc, char ***argv, int required, int *provided)
{
    if (ever_ran)
        return PMPI_Init_thread(argc, argv, required, provided); /* MPI reports the mistake */
    if (gp_settings_load(&gp_engine.settings) != GPUPATH_OK ||
        gp_bind((gp_bind_mode_t)gp_engine.settings.bind, true) != GPUPATH_OK) {
        gp_log("%s", gp_cause());
        exit(2);
    }
    gp_engine.node = gp_node_identify(gp_engine.settings.node);

    int level = MPI_THREAD_SINGLE;
    int error;
    const bool raised = gp_engine.settings.mover != GP_MOVE_BY_MPI && gp_progress_needs_thread();
    if (raised)
        error = PMPI_Init_thread(argc, argv, MPI_THREAD_MULTIPLE, &level);
    else if (provided)
        error = PMPI_Init_thread(argc, argv, required, &level);
    else
        error = PMPI_Init(argc, argv); /* may take its level from the environment */
    if (error != MPI_SUCCESS)
        return error;
    PMPI_Query_thread(&level);
    if (provided)
        *provided = level;
    start(level, raised ? required : level, true);
    return MPI_SUCCESS;
}

/* It is too late to bind: MPI and CUDA have chosen their devices. */
gpupath_status_t gp_engine_join(void)
{
    int initialized, finalized, level;
    if (gp_engine_recording())
        return GPUPATH_OK;
    PMPI_Initialized(&initialized);
    PMPI_Finalized(&finalized);
    if (!initialized || finalized || ever_ran)
        return gp_fail(GPUPATH_ERR_UNAVAILABLE,
                       "gpupath_init: call it after MPI_Init, and before MPI_Finalize");
    gpupath_status_t status = gp_settings_load(&gp_engine.settings);
    if (status != GPUPATH_OK)
        return status;
    if (gp_engine.settings.mover == GP_MOVE_BY_MPI)
        return gp_fail(
            GPUPATH_ERR_UNAVAILABLE,
            "gpupath_init: GPUPATH_MOVER=mpi asks for watching, which needs `gpupath watch`");
    gp_engine.node = gp_node_identify(gp_engine.settings.node);
    PMPI_Query_thread(&level);
    start(level, level, false);
    return GPUPATH_OK;
}

/* The engine stops from a callback inside it, after the program's own. */
int gp_engine_finalize(void)
{
    if (!GP_MPI_LOCKS_IN_FINALIZE && gp_engine.running)
        gp_progress_stop();
    return PMPI_Finalize();
}

bool gpupath_engine_has_run(void)
{
    return ever_ran;
}
