#include "findings/finding.h"

#include "base/status.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int compare_keys(const uint64_t (*keys)[2], size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    return 0;
}

static uint64_t kind_of(const gp_symptom_t *s)
{
    return (uint64_t)s->culprit << 32 | (uint64_t)s->trouble << 24 |
           (uint32_t)(s->reason << 16 | s->flag << 8 | s->path);
}

static int by_device(const void *left, const void *right)
{
    const gp_symptom_t *a = left, *b = right;
    const uint64_t keys[][2] = {
        {kind_of(a), kind_of(b)}, {a->machine, b->machine}, {a->device, b->device}};
    return compare_keys(keys, GP_COUNT(keys));
}

static int by_rank(const void *left, const void *right)
{
    const gp_symptom_t *a = left, *b = right;
    const uint64_t keys[][2] = {{kind_of(a), kind_of(b)},
                                {(uint32_t)a->rank, (uint32_t)b->rank},
                                {b->lost_ns, a->lost_ns},
                                {a->device, b->device}};
    return compare_keys(keys, GP_COUNT(keys));
}

static int by_cost(const void *left, const void *right)
{
    const gp_finding_t *a = left, *b = right;
    const uint64_t keys[][2] = {{b->lost_ns, a->lost_ns}, {kind_of(a->worst), kind_of(b->worst)}};
    return compare_keys(keys, GP_COUNT(keys));
}

/* `users` ranks have its device; on its node, `all_users` have `used` devices. */
static bool judge(gp_symptom_t *s, size_t users, size_t all_users, size_t used)
{
    size_t devices = gp_max(used, s->devices > 0 ? (size_t)s->devices : 0);
    size_t fair = (all_users + devices - 1) / devices;
    char device[sizeof s->detail];
    memcpy(device, s->detail, sizeof device);
    snprintf(s->detail, sizeof s->detail,
             "%zu ranks use %.80s; the node has %zu, and %zu %s in use", users, device, devices,
             used, used == 1 ? "is" : "are");
    s->devices = users > fair ? (int32_t)devices : 0; /* if spreading out would help */
    if (s->trouble == GP_TROUBLE_SHARED_GPU)
        return users > 1;
    s->lost_ns = users > fair ? s->spent_ns / users * (users - fair) : 0;
    return gp_symptom_matters(s);
}

static size_t users_from(const gp_symptom_t *first, const gp_symptom_t *end)
{
    size_t users = 1;
    while (first + users < end && first[users].device == first->device)
        users++;
    return users;
}

/* Keeps, at `kept`, those of one node's symptoms that stand. Returns the next free place. */
static gp_symptom_t *judge_node(gp_symptom_t *first, gp_symptom_t *end, gp_symptom_t *kept)
{
    bool shared =
        first->trouble == GP_TROUBLE_SHARED_GPU || first->trouble == GP_TROUBLE_CONTENDED_NIC;
    size_t used = 0;
    for (const gp_symptom_t *s = first; s < end; s += users_from(s, end))
        used++;
    for (gp_symptom_t *s = first; s < end;)
        for (size_t users = users_from(s, end), left = users; left > 0; left--, s++)
            if (!shared || judge(s, users, (size_t)(end - first), used))
                *kept++ = *s;
    return kept;
}

void gp_symptoms_judge(gp_symptoms_t *symptoms)
{
    if (!symptoms->count)
        return;
    gp_symptom_t *end = symptoms->all + symptoms->count;
    gp_symptom_t *kept = symptoms->all;
    qsort(symptoms->all, symptoms->count, sizeof *symptoms->all, by_device);
    for (gp_symptom_t *first = symptoms->all, *next = first; first < end; first = next) {
        while (next < end && kind_of(next) == kind_of(first) && next->machine == first->machine)
            next++;
        kept = judge_node(first, next, kept);
    }
    symptoms->count = (size_t)(kept - symptoms->all);
}

static void sum_up(gp_finding_t *finding)
{
    const gp_symptom_t *costliest = NULL; /* of the rank at hand */
    uint64_t of_rank = 0;
    for (size_t i = 0; i < finding->symptom_count; i++) {
        const gp_symptom_t *s = &finding->symptoms[i];
        if (!costliest || costliest->rank != s->rank) {
            costliest = s;
            of_rank = 0;
        }
        of_rank += s->lost_ns;
        if (!finding->worst || of_rank > finding->lost_ns) {
            finding->worst = costliest;
            finding->lost_ns = of_rank;
        }
        finding->count += s->count;
        finding->bytes += s->bytes;
        finding->spent_ns += s->spent_ns;
        finding->all_lost_ns += s->lost_ns;
        gp_ranks_add(&finding->ranks, s->rank, s->rank);
    }
}

static bool rank_has(const gp_symptoms_t *symptoms, int rank, gp_trouble_t trouble)
{
    for (const gp_symptom_t *s = symptoms->all; s < symptoms->all + symptoms->count; s++)
        if (s->rank == rank && s->trouble == trouble)
            return true;
    return false;
}

/* Transfers overlap, so their times can add up to more than there was. Waits do not. */
static void fit_into_run(gp_symptoms_t *symptoms)
{
    gp_map_t ranks = {0};
    for (size_t i = 0; i < symptoms->count; i++) {
        const gp_symptom_t *s = &symptoms->all[i];
        double *sums = gp_map_get(&ranks, gp_key((uint64_t)s->rank, 0));
        if (!sums)
            gp_map_put(&ranks, gp_key((uint64_t)s->rank, 0), sums = gp_alloc(2 * sizeof *sums));
        sums[s->culprit != 0] += (double)s->lost_ns;
    }
    for (size_t i = 0; i < symptoms->count; i++) {
        gp_symptom_t *s = &symptoms->all[i];
        const double *sums = gp_map_get(&ranks, gp_key((uint64_t)s->rank, 0));
        const double room = fmax((double)s->run_ns - sums[1], 0);
        if (!s->culprit && s->run_ns && sums[0] > room)
            s->lost_ns = (uint64_t)((double)s->lost_ns * room / sums[0]);
    }
    gp_map_clear(&ranks, free);
}

gp_finding_t *gp_findings_from(gp_symptoms_t *symptoms, size_t *count)
{
    gp_finding_t *findings = NULL;
    *count = 0;
    if (!symptoms->count)
        return NULL;
    fit_into_run(symptoms);
    qsort(symptoms->all, symptoms->count, sizeof *symptoms->all, by_rank);
    for (size_t first = 0, next = 0; first < symptoms->count; first = next) {
        while (next < symptoms->count &&
               kind_of(&symptoms->all[next]) == kind_of(&symptoms->all[first]))
            next++;
        findings = gp_grow(findings, *count, sizeof *findings);
        gp_finding_t *finding = &findings[(*count)++];
        *finding = (gp_finding_t){.symptoms = &symptoms->all[first], .symptom_count = next - first};
        sum_up(finding);
        if (finding->worst->culprit) {
            finding->culprit = &symptoms->culprits[finding->worst->culprit - 1];
            finding->takes_turns =
                rank_has(symptoms, finding->culprit->rank, GP_TROUBLE_SHARED_GPU);
        }
        gp_finding_describe(finding);
    }
    if (findings)
        qsort(findings, *count, sizeof *findings, by_cost);
    return findings;
}
