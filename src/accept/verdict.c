#include "accept/accept.h"
#include "base/settings.h"
#include "base/status.h"
#include "plan/reason.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares `from` and `to` */
#define EACH_PAIR(job, from, to) \
    for (int pair = 0, from, to; \
         (to = pair / (job)->ranks) < (job)->ranks && (from = pair % (job)->ranks, true); pair++)
/* NOLINTEND(bugprone-macro-parentheses) */

static const gp_arrived_t *arrived_at(const gp_accept_job_t *job, int from, int to, int trial)
{
    return &job->arrived[(to * job->ranks + from) * GP_TRIALS + trial];
}

static bool is_pair(const gp_accept_job_t *job, int from, int to, bool apart)
{
    return from != to && (strcmp(job->hosts[from], job->hosts[to]) != 0) == apart;
}

typedef struct row {
    int pairs;
    double slowest, fastest;
    int slow_from, slow_to;
} row_t;

static void print_trial(const gp_accept_job_t *job, int trial, bool apart, bool *explained)
{
    static row_t rows[GP_PATH_COUNT][GP_REASON_COUNT];
    memset(rows, 0, sizeof rows);
    EACH_PAIR (job, from, to) {
        const gp_receipt_t *receipt = &arrived_at(job, from, to, trial)->receipt;
        if (!is_pair(job, from, to, apart) || !gp_receipt_delivered(receipt))
            continue;
        row_t *row = &rows[receipt->path][receipt->reason];
        /* Where only the copy to or from the GPU was timed, MPI's part is in the waiting. */
        uint64_t ns =
            receipt->move_ns + (receipt->timing == GP_TIMING_GPU_COPIES ? receipt->wait_ns : 0);
        double rate = (double)receipt->bytes / (double)gp_max(ns, 1);
        if (!row->pairs++ || rate < row->slowest)
            *row = (row_t){row->pairs, rate, row->fastest, from, to};
        row->fastest = rate > row->fastest ? rate : row->fastest;
    }
    for (int path = GP_PATH_COUNT; path--;) {
        for (int reason = 0; reason < GP_REASON_COUNT; reason++) {
            const row_t *row = &rows[path][reason];
            if (!row->pairs)
                continue;
            printf("  %-26s %-7s %5d %8.2f %8.2f  %3d to %-3d  %s\n", gp_trials[trial].name,
                   path ? gp_path_name(path) : "?", row->pairs, row->fastest, row->slowest,
                   row->slow_from, row->slow_to, gp_reason_info(reason)->code);
            explained[reason] = true;
        }
    }
}

/* Whether a trial should go by that path, if the path works. */
static bool is_meant_for(const gp_trial_t *trial, gp_path_t path)
{
    if (trial->by_mpi)
        return false;
    if (path < GP_PATH_PEER)
        return path == GP_PATH_HOST ? !trial->from_gpu && !trial->to_gpu : trial->preferred == path;
    bool large = !trial->bytes || trial->bytes > GP_EAGER_MAX;
    return trial->from_gpu && trial->to_gpu && large &&
           (!trial->preferred || trial->preferred == path);
}

/* How many of the pairs that a path is for took it every time; and how many there are. */
static void count_users(const gp_accept_job_t *job, gp_path_t path, int *users, int *pairs)
{
    *users = *pairs = 0;
    EACH_PAIR (job, from, to) {
        if (from == to || (path >= GP_PATH_PEER && !is_pair(job, from, to, path == GP_PATH_GDR)))
            continue;
        bool used = true;
        for (int trial = 0; trial < GP_TRIALS; trial++)
            used &= !is_meant_for(&gp_trials[trial], path) ||
                    arrived_at(job, from, to, trial)->receipt.path == path;
        ++*pairs;
        *users += used;
    }
}

static bool print_paths(const gp_accept_job_t *job)
{
    bool met = true;
    putchar('\n');
    for (size_t i = 0; i < GP_COUNT(gp_paths); i++) {
        int users;
        int pairs;
        count_users(job, gp_paths[i], &users, &pairs);
        bool missed = job->required & 1U << gp_paths[i] && (!pairs || users < pairs);
        printf("%-7s", gp_path_name(gp_paths[i]));
        if (pairs)
            printf("ran for %d of %d pairs", users, pairs);
        else
            printf("was not tried: no two ranks are on %s",
                   gp_paths[i] == GP_PATH_GDR ? "different nodes" : "one node");
        puts(missed ? ", and is REQUIRED" : "");
        met &= !missed;
    }
    return met;
}

static void print_nics(const gp_accept_job_t *job)
{
    for (int to = 0; to < job->ranks; to++) {
        const gp_arrived_t *by_nic = NULL;
        for (int i = 0; i < job->ranks * GP_TRIALS; i++)
            if (arrived_at(job, 0, to, 0)[i].receipt.path == GP_PATH_GDR &&
                !gp_trials[i % GP_TRIALS].by_mpi)
                by_nic = &arrived_at(job, 0, to, 0)[i];
        if (by_nic)
            printf("       rank %d on %s: GPU%d through %s\n", to, job->hosts[to],
                   by_nic->receipt.gpu, by_nic->nic);
    }
}

static bool print_faults(const gp_accept_job_t *job)
{
    bool sound = true;
    EACH_PAIR (job, from, to) {
        for (int trial = 0; trial < GP_TRIALS && from != to; trial++) {
            const gp_arrived_t *arrived = arrived_at(job, from, to, trial);
            if (gp_trials[trial].by_mpi && !job->trusts_mpi)
                continue;
            if (arrived->wrong)
                printf("WRONG DATA: %" PRIu64
                       " bytes from rank %d on %s to rank %d on %s, %s, by %s\n",
                       arrived->wrong, from, job->hosts[from], to, job->hosts[to],
                       gp_trials[trial].name,
                       arrived->receipt.path ? gp_path_name(arrived->receipt.path)
                                             : "an unknown path");
            else if (!gp_receipt_delivered(&arrived->receipt))
                printf("NO RECEIPT from rank %d to rank %d, %s; is TMPDIR full?\n", from, to,
                       gp_trials[trial].name);
            sound &= !arrived->wrong && gp_receipt_delivered(&arrived->receipt);
        }
    }
    return sound;
}

bool gp_accept_verdict(const gp_accept_job_t *job)
{
    bool explained[GP_REASON_COUNT] = {false};
    printf("%d ranks, each sending to every other at once%s\n", job->ranks,
           job->simulated ? " (simulated GPUs: the speeds mean nothing)" : "");
    for (int apart = 0; apart < 2; apart++) {
        int users;
        int pairs;
        count_users(job, apart ? GP_PATH_GDR : GP_PATH_PEER, &users, &pairs);
        if (pairs)
            printf("\n%-28s %-7s %5s %8s %8s  %-10s  %s\n",
                   apart ? "Between nodes" : "Inside a node", "Path", "Pairs", "GB/s", "Slowest",
                   "is rank", "Why");
        for (int trial = 0; trial < GP_TRIALS; trial++)
            if (gp_trials[trial].preferred != (apart ? GP_PATH_PEER : GP_PATH_GDR))
                print_trial(job, trial, apart, explained);
    }
    putchar('\n');
    for (int reason = 0; reason < GP_REASON_COUNT; reason++) {
        const gp_reason_info_t *info = gp_reason_info(reason);
        if (explained[reason])
            printf("%s: %s.%s%s%s\n", info->code, info->text, info->fix ? "\n    Fix: " : "",
                   info->fix ? info->fix : "", info->fix ? "." : "");
    }
    bool met = print_paths(job);
    print_nics(job);
    printf("MPI    %s with device messages: %s\n",
           job->trusts_mpi ? "is trusted" : "is not trusted", job->why);
    putchar('\n');
    bool sound = print_faults(job);
    puts(!sound ? "FAILED"
         : met  ? "PASSED: every byte arrived"
                : "FAILED: every byte arrived, but a required path did not run");
    return sound && met;
}
