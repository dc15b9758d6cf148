#include "report/waiting/culprits.h"

#include "base/clock.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_SUSPECTS = 12, TIME_BINS = 256 };

/* What one rank lost to the suspects. */
typedef struct loss {
    uint64_t ns, count, excused_ns;
    double bytes;
    gp_blame_t longest; /* its root is the rank's own wait */
} loss_t;

typedef enum standing { CLEAR, SUSPECT, NAMED } standing_t;

typedef struct inquiry {
    gp_report_t *report;
    const gp_waits_t *waits;
    gp_symptoms_t *symptoms;
    uint64_t run_ns, least_ns;
    uint64_t usual_ns; /* that a rank is busy for */
    uint8_t *standing; /* by file */
    loss_t *losses;
    uint64_t by_time[TIME_BINS];
    gp_map_t by_site; /* of the chief suspect */
    gp_blame_t chief_site;
} inquiry_t;

static void add_to_site(inquiry_t *q, gp_blame_t blame)
{
    const gp_key_t key = gp_key(blame.root->late_site, blame.root->op);
    uint64_t *ns = gp_map_get(&q->by_site, key);
    if (!ns)
        gp_map_put(&q->by_site, key, ns = gp_alloc(sizeof *ns));
    if ((*ns += blame.ns) > q->chief_site.ns)
        q->chief_site = (gp_blame_t){blame.root, *ns};
}

/* One wait proves nothing if it is short, or is the job starting up. */
static void add_loss(loss_t *loss, const gp_wait_t *wait, uint64_t ns)
{
    loss->ns += ns;
    loss->count++;
    loss->bytes += wait->bytes;
    if (wait->starts_rank || ns < GP_SECOND)
        loss->excused_ns = gp_max(loss->excused_ns, ns);
    if (ns > loss->longest.ns)
        loss->longest = (gp_blame_t){wait, ns};
}

static void add_up_losses(inquiry_t *q, int chief)
{
    const gp_waits_t *waits = q->waits;
    memset(q->losses, 0, waits->rank_count * sizeof *q->losses);
    memset(q->by_time, 0, sizeof q->by_time);
    gp_map_clear(&q->by_site, free);
    q->chief_site.ns = 0;
    for (size_t file = 0; file < waits->rank_count; file++) {
        for (size_t i = 0; i < waits->ranks[file].wait_count; i++) {
            const gp_wait_t *wait = &waits->all[waits->ranks[file].first_wait + i];
            uint64_t ns = 0;
            for (int part = 0; part < 2; part++) {
                const gp_blame_t blame = gp_wait_blame(waits, wait, part);
                if (!blame.ns || q->standing[blame.root->late] != SUSPECT)
                    continue;
                ns += blame.ns;
                const uint64_t middle = blame.root->end_ns - (uint64_t)(blame.root->ns / 2);
                q->by_time[gp_min(middle / (q->run_ns / TIME_BINS + 1), TIME_BINS - 1)] += blame.ns;
                if (blame.root->late == chief)
                    add_to_site(q, blame);
            }
            if (ns)
                add_loss(&q->losses[file], wait, ns);
        }
    }
}

/* The time that holds all but the first and last fiftieth of the loss. */
static void find_span(const inquiry_t *q, gp_culprit_t *culprit)
{
    const uint64_t bin_ns = q->run_ns / TIME_BINS + 1, margin = culprit->caused_ns / 50;
    const uint64_t half_wait = (uint64_t)(q->chief_site.root->ns / 2);
    size_t first = 0, last = TIME_BINS - 1;
    for (uint64_t ns = 0; first < last && (ns += q->by_time[first]) <= margin;)
        first++;
    for (uint64_t ns = 0; last > first && (ns += q->by_time[last]) <= margin;)
        last--;
    culprit->from_ns = first * bin_ns - gp_min(first * bin_ns, half_wait);
    culprit->to_ns = gp_min((last + 1) * bin_ns + half_wait, q->run_ns);
}

typedef struct naming {
    unsigned site;
    gp_place_text_t place;
    const char *call;
} naming_t;

static void name_site(gp_source_t *source, void *argument)
{
    naming_t *naming = argument;
    const gp_fact_t *site = gp_facts_find(&source->facts, GP_FACT_SITE, naming->site);
    snprintf(naming->place.text, sizeof naming->place.text, "%s",
             gp_source_place(source, naming->site));
    naming->call = site ? gp_call_name((uint8_t)site->b) : NULL;
}

static naming_t site_of(const inquiry_t *q, size_t file, unsigned site)
{
    naming_t naming = {.site = site};
    gp_report_one_rank(q->report, file, name_site, &naming);
    return naming;
}

static void accuse(inquiry_t *q, gp_culprit_t culprit, size_t chief, size_t worst)
{
    static const uint8_t troubles[] = {[GP_OP_SEND] = GP_TROUBLE_LATE_RECEIVER,
                                       [GP_OP_RECV] = GP_TROUBLE_LATE_SENDER,
                                       [GP_OP_COLLECTIVE] = GP_TROUBLE_LATE_ARRIVAL};
    const gp_file_t *files = q->report->run.files;
    gp_symptoms_t *symptoms = q->symptoms;
    const naming_t late = site_of(q, chief, q->chief_site.root->late_site);
    const gp_place_text_t place = site_of(q, worst, q->losses[worst].longest.root->site).place;
    culprit.rank = files[chief].header.rank;
    culprit.host = files[chief].header.host;
    culprit.gpu = q->waits->ranks[chief].gpu;
    culprit.call = late.call;
    culprit.place = late.place;
    for (size_t file = 0; file < q->waits->rank_count; file++) {
        const loss_t *loss = &q->losses[file];
        if (!loss->ns)
            continue;
        const gp_wait_t *longest = loss->longest.root;
        culprit.caused_ns += loss->ns;
        gp_symptoms_add(symptoms,
                        &(gp_symptom_t){.trouble = troubles[q->chief_site.root->op],
                                        .culprit = (uint8_t)(symptoms->culprit_count + 1),
                                        .rank = files[file].header.rank,
                                        .peer = longest->op == GP_OP_COLLECTIVE
                                                    ? GP_NO_RANK
                                                    : files[longest->late].header.rank,
                                        .count = loss->count,
                                        .bytes = loss->bytes < 1e18 ? (uint64_t)loss->bytes : 0,
                                        .lost_ns = loss->ns,
                                        .run_ns = q->run_ns,
                                        .place = file == worst ? place : (gp_place_text_t){""}});
    }
    find_span(q, &culprit);
    symptoms->culprits = gp_grow(symptoms->culprits, symptoms->culprit_count, sizeof culprit);
    symptoms->culprits[symptoms->culprit_count++] = culprit;
}

static uint64_t less(uint64_t a, uint64_t b)
{
    return a - gp_min(a, b);
}

static uint64_t lost_otherwise(const gp_symptoms_t *symptoms, int rank)
{
    uint64_t ns = 0;
    for (size_t i = 0; i < symptoms->count; i++)
        ns += symptoms->all[i].rank == rank && !symptoms->all[i].culprit ? symptoms->all[i].lost_ns
                                                                         : 0;
    return ns;
}

static uint64_t busy_ns(const inquiry_t *q, size_t file)
{
    return less(gp_file_length_ns(&q->report->run.files[file]), q->waits->ranks[file].wait_ns);
}

/* A master that is idle while its workers all work says nothing against any of them. */
static bool holds_job_up(const inquiry_t *q, size_t chief)
{
    size_t losers = 0;
    for (size_t file = 0; file < q->waits->rank_count; file++)
        losers += q->losses[file].ns >= q->least_ns / 2;
    return 3 * losers > q->waits->rank_count || busy_ns(q, chief) >= q->usual_ns + q->least_ns;
}

/* Ranks that do nothing but exchange messages wait for each other, and none is at fault. One whose
 * own transfers are slow may have a finding that says why. */
static bool is_at_fault(const inquiry_t *q, size_t chief, size_t worst, gp_culprit_t *culprit)
{
    const gp_rank_time_t *late = &q->waits->ranks[chief], *other = &q->waits->ranks[worst];
    const gp_file_t *file = &q->report->run.files[chief];
    const uint64_t half = q->losses[worst].ns / 2;
    uint64_t outside_ns = 0;
    for (size_t i = 0; i < q->waits->rank_count; i++)
        if (q->standing[i] == SUSPECT)
            outside_ns +=
                less(gp_file_length_ns(&q->report->run.files[i]), q->waits->ranks[i].mpi_ns);
    culprit->in_mpi =
        less(late->mpi_ns, late->wait_ns) >= less(other->mpi_ns, other->wait_ns) + half;
    return culprit->in_mpi
               ? half >= q->least_ns && lost_otherwise(q->symptoms, file->header.rank) < half
               : outside_ns >= half;
}

/* Afterwards the suspects are named, or clear again. */
static void try_suspects(inquiry_t *q, gp_culprit_scope_t scope, uint64_t least_ns)
{
    const gp_waits_t *waits = q->waits;
    size_t chief = SIZE_MAX, worst = 0;
    gp_culprit_t culprit = {.scope = scope};
    for (size_t file = 0; file < waits->rank_count; file++) {
        if (q->standing[file] != SUSPECT)
            continue;
        culprit.rank_count++;
        if (chief == SIZE_MAX || waits->ranks[file].caused_ns > waits->ranks[chief].caused_ns)
            chief = file;
    }
    if (chief != SIZE_MAX && waits->ranks[chief].caused_ns)
        add_up_losses(q, (int)chief);
    else
        chief = SIZE_MAX;
    for (size_t file = 0; file < waits->rank_count; file++)
        worst = q->losses[file].ns > q->losses[worst].ns ? file : worst;
    const bool guilty = chief != SIZE_MAX &&
                        q->losses[worst].ns >= least_ns + q->losses[worst].excused_ns &&
                        holds_job_up(q, chief) && is_at_fault(q, chief, worst, &culprit);
    if (guilty)
        accuse(q, culprit, chief, worst);
    for (size_t file = 0; file < waits->rank_count; file++)
        if (q->standing[file] == SUSPECT)
            q->standing[file] = guilty ? NAMED : CLEAR;
}

static int by_busy(const void *left, const void *right, void *inquiry)
{
    const uint64_t a = busy_ns(inquiry, *(const size_t *)left),
                   b = busy_ns(inquiry, *(const size_t *)right);
    return (a > b) - (a < b);
}

static int by_caused(const void *left, const void *right, void *inquiry)
{
    const gp_rank_time_t *ranks = ((const inquiry_t *)inquiry)->waits->ranks;
    const uint64_t a = ranks[*(const size_t *)left].caused_ns,
                   b = ranks[*(const size_t *)right].caused_ns;
    return (a < b) - (a > b);
}

/* A node is slow if each of its ranks is busy for much longer than is usual in the job. */
static void try_node_of(inquiry_t *q, size_t suspect)
{
    const gp_file_t *files = q->report->run.files;
    const uint64_t enough =
        q->usual_ns + gp_max(q->least_ns, less(busy_ns(q, suspect), q->usual_ns) / 2);
    size_t members = 0, slow = 0;
    for (size_t file = 0; file < q->waits->rank_count; file++) {
        const bool member = files[file].header.machine == files[suspect].header.machine;
        members += member;
        slow += member && q->standing[file] == CLEAR && busy_ns(q, file) >= enough;
    }
    if (members < 2 || slow < members)
        return;
    for (size_t file = 0; file < q->waits->rank_count; file++)
        if (files[file].header.machine == files[suspect].header.machine)
            q->standing[file] = SUSPECT;
    try_suspects(q, GP_CULPRIT_NODE, q->least_ns);
}

void gp_culprits_find(gp_report_t *report, const gp_waits_t *waits, gp_symptoms_t *symptoms)
{
    const size_t count = waits->rank_count;
    const uint64_t run_ns = gp_report_length_ns(report);
    inquiry_t q = {.report = report,
                   .waits = waits,
                   .symptoms = symptoms,
                   .run_ns = run_ns,
                   .least_ns = gp_least_waiting_ns(gp_min(run_ns, gp_waits_horizon(report))),
                   .standing = gp_alloc(count),
                   .losses = gp_alloc(count * sizeof *q.losses)};
    size_t *order = gp_alloc(count * sizeof *order);
    for (size_t file = 0; file < count; file++)
        order[file] = file;
    qsort_r(order, count, sizeof *order, by_busy, &q);
    q.usual_ns = busy_ns(&q, order[count / 4]);
    qsort_r(order, count, sizeof *order, by_caused, &q);
    for (size_t i = 0, tried = 0;
         i < count && tried < MOST_SUSPECTS && waits->ranks[order[i]].caused_ns >= q.least_ns / 8;
         i++) {
        if (q.standing[order[i]] == NAMED)
            continue;
        tried++;
        try_node_of(&q, order[i]);
        if (q.standing[order[i]] == NAMED || waits->ranks[order[i]].caused_ns < q.least_ns)
            continue;
        q.standing[order[i]] = SUSPECT;
        try_suspects(&q, GP_CULPRIT_RANK, q.least_ns);
    }
    for (size_t file = 0; file < count; file++)
        q.standing[file] = q.standing[file] == NAMED ? NAMED : SUSPECT;
    try_suspects(&q, GP_CULPRIT_MANY, 5 * q.least_ns);
    gp_map_clear(&q.by_site, free);
    free(q.standing);
    free(q.losses);
    free(order);
}
