#include "engine/pt2pt/movers.h"

#include "base/clock.h"
#include "base/estimator.h"
#include "base/hash.h"
#include "base/status.h"
#include "engine/control/control.h"
#include "engine/control/protocol.h"
#include "engine/core/job.h"
#include "engine/pt2pt/eager_limit.h"
#include "engine/route/costs.h"
#include "engine/taps/copies.h"
#include "engine/taps/uct.h"

#include <stdlib.h>

typedef struct other_rank {
    bool far;             /* on another node */
    bool barred;          /* MPI is not trusted with it, and it does not count as far */
    bool ever_asked;      /* to hand over, although it is near */
    uint16_t attention;   /* how many more of its messages are timed */
    uint64_t classes_mpi; /* a bit for each in which it is asked now */
} other_rank_t;

typedef struct outbound {
    bool by_mpi;
} outbound_t;

/* The estimator's candidate 0 is the mover that goes first. */
typedef struct inbound {
    gp_estimator_t estimator;
    uint64_t last_ended;
    int64_t overrun_ns;     /* of the last receive and those that were under way with it */
    unsigned poor;          /* how steadily the first mover has given cause to try the other */
    unsigned plain_to_come; /* before MPI may be advised again, after an awkward receive */
    bool advised_mpi;
} inbound_t;

static other_rank_t *others;
static gp_map_t outbound, inbound;
static size_t far_ranks, near_ranks_asked;
static bool has_gdrcopy;
static gp_mover_mode_t forced;

/* Each rank's node, as the lowest rank that MPI knows to share it. The caller frees them. */
static int *nodes_by_mpi(void)
{
    MPI_Comm node;
    int lowest;
    int *nodes = gp_alloc((size_t)gp_engine.ranks * sizeof *nodes);
    PMPI_Comm_split_type(gp_engine.comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    PMPI_Allreduce(&gp_engine.rank, &lowest, 1, MPI_INT, MPI_MIN, node);
    PMPI_Comm_free(&node);
    PMPI_Allgather(&lowest, 1, MPI_INT, nodes, 1, MPI_INT, gp_engine.comm);
    return nodes;
}

void gp_movers_open(bool within_nodes)
{
    int *by_mpi = within_nodes ? NULL : nodes_by_mpi();
    others = gp_alloc((size_t)gp_engine.ranks * sizeof *others);
    for (int rank = 0; rank < gp_engine.ranks; rank++) {
        others[rank].barred = by_mpi && by_mpi[rank] == by_mpi[gp_engine.rank];
        far_ranks += others[rank].far =
            gp_engine.nodes[rank] != gp_engine.node.id && !others[rank].barred;
    }
    free(by_mpi);
    has_gdrcopy = gp_uct_census().gdrcopy;
    gp_eager_limits_open();
    gp_uct_taps_open();
    gp_copy_taps_open();
    gp_engine.hands_over = true;
}

void gp_movers_close(void)
{
    if (gp_engine.hands_over)
        gp_eager_limits_close();
    gp_engine.hands_over = false;
    gp_map_clear(&outbound, free);
    gp_map_clear(&inbound, free);
    free(others);
}

void gp_movers_force(gp_mover_mode_t mode)
{
    forced = mode;
}

/* A path that is asked for is one of gpupath's. */
static gp_mover_mode_t mode(void)
{
    return gp_engine.settings.path ? GP_MOVE_BY_GPUPATH : forced;
}

static outbound_t *outbound_of(int rank, unsigned size_class)
{
    gp_key_t key = gp_key((uint64_t)rank, size_class);
    outbound_t *entry = gp_map_get(&outbound, key);
    if (!entry) {
        gp_map_put(&outbound, key, entry = gp_alloc(sizeof *entry));
        entry->by_mpi = others[rank].far;
    }
    return entry;
}

bool gp_movers_choose_mpi(int rank, size_t bytes)
{
    if (mode() == GP_MOVE_BY_GPUPATH || rank == gp_engine.rank)
        return false;
    return mode() == GP_MOVE_BY_MPI || outbound_of(rank, gp_cost_size_class(bytes))->by_mpi;
}

void gp_movers_on_advice(int rank, const void *message)
{
    const gp_advice_t *advice = message;
    outbound_of(rank, advice->size_class)->by_mpi = advice->by_mpi;
}

/* The classes from 3 GiB up share one. */
static uint64_t bit_of(unsigned size_class)
{
    return UINT64_C(1) << gp_min(size_class, 63);
}

bool gp_movers_expect_mpi(int rank, size_t most_bytes)
{
    if (mode() != GP_MOVE_AUTO)
        return mode() == GP_MOVE_BY_MPI && rank != gp_engine.rank;
    if (rank == GP_NO_RANK)
        return far_ranks || near_ranks_asked;
    return others[rank].far ||
           others[rank].classes_mpi & (2 * bit_of(gp_cost_size_class(most_bytes)) - 1);
}

bool gp_movers_ever_mpi(int rank)
{
    return gp_movers_expect_mpi(rank, SIZE_MAX) ||
           (mode() == GP_MOVE_AUTO && others[rank].ever_asked);
}

static inbound_t *inbound_of(int rank, unsigned size_class)
{
    gp_key_t key = gp_key((uint64_t)rank, size_class);
    inbound_t *entry = gp_map_get(&inbound, key);
    if (!entry) {
        gp_map_put(&inbound, key, entry = gp_alloc(sizeof *entry));
        gp_estimator_open_wary(&entry->estimator, gp_hash_pair((uint64_t)gp_engine.rank, key.a));
        entry->advised_mpi = others[rank].far;
    }
    return entry;
}

static void advise(int rank, inbound_t *entry, gp_advice_t advice)
{
    if (entry->advised_mpi == advice.by_mpi)
        return;
    entry->advised_mpi = advice.by_mpi;
    if (!others[rank].far) {
        uint64_t *classes = &others[rank].classes_mpi;
        const uint64_t bit = bit_of(advice.size_class);
        near_ranks_asked -= *classes != 0;
        *classes = advice.by_mpi ? *classes | bit : *classes & ~bit;
        near_ranks_asked += *classes != 0;
        others[rank].ever_asked = true;
    }
    gp_control_send(rank, GP_MSG_ADVICE, &advice, sizeof advice, NULL);
}

/* How much longer than is fair gpupath took inside a node, leaving out a late sender. */
static int64_t overrun_of(const gp_receipt_t *receive)
{
    enum { FAIR_START_NS = 30000, FAIR_BYTES_PER_NS = 20 };
    uint64_t ns = receive->move_ns + (receive->delay == GP_DELAY_GPU_QUEUE ? receive->delay_ns : 0);
    return (int64_t)ns - (int64_t)(FAIR_START_NS + receive->bytes / FAIR_BYTES_PER_NS);
}

/* Whether MPI may have something better than what gpupath has just done inside a node. */
static bool leaves_room(const gp_receipt_t *receive, int64_t overrun_ns)
{
    return overrun_ns > 0 ||
           (receive->bytes > GP_EAGER_MAX ? receive->path == GP_PATH_STAGED : has_gdrcopy);
}

bool gp_movers_attend_to(int rank, const gp_receipt_t *receive)
{
    enum { SPAN = 64 };
    other_rank_t *other = &others[rank];
    if (other->far || other->classes_mpi & bit_of(gp_cost_size_class(receive->bytes)) ||
        leaves_room(receive, overrun_of(receive)))
        other->attention = SPAN;
    return other->attention && other->attention--;
}

/* A receive costs from when it was posted, or the one before it ended, until now. Only that is
 * known of MPI's, so gpupath's are timed no more finely. */
static void add_time(inbound_t *entry, gp_lesson_t lesson, const gp_receipt_t *receive)
{
    enum { STEADY = 4, MOST_POOR = 2 * STEADY, FAILURE_COST = 4 };
    const bool far = others[receive->peer].far;
    /* A trial whose messages MPI is never given must end too, so they count as its failures. */
    const bool failed = lesson == GP_LESSON_REFUSED && entry->advised_mpi;
    const int candidate = (receive->mover == GP_MOVER_MPI || failed) != far;
    const uint64_t posted = gp_engine.started_ns + receive->start_ns, now = gp_now();
    if (candidate == 0) {
        /* The first copy of a window may bear a delay that held them all up. */
        const bool carries_over = posted < entry->last_ended && entry->overrun_ns > 0;
        entry->overrun_ns = overrun_of(receive) + (carries_over ? entry->overrun_ns : 0);
        bool poor = far ? lesson == GP_LESSON_STAGED_TIME : leaves_room(receive, entry->overrun_ns);
        /* Of receives that share a buffer, few hear that it was staged. */
        entry->poor = poor ? gp_min(entry->poor + (far ? STEADY : 1), MOST_POOR)
                           : entry->poor - (entry->poor && receive->path != GP_PATH_NONE);
        gp_estimator_allow_trials(&entry->estimator, entry->poor >= STEADY);
    }
    const uint64_t ns = now - gp_max(posted, entry->last_ended) + 1;
    gp_estimator_add(&entry->estimator, candidate, failed ? FAILURE_COST * ns : ns, posted, now);
    entry->last_ended = now;
}

void gp_movers_learn(gp_lesson_t lesson, const gp_receipt_t *receive)
{
    enum { PLAIN_AFTER_AWKWARD = 64 };
    const int rank = receive->peer;
    if (mode() != GP_MOVE_AUTO || rank == gp_engine.rank || others[rank].barred ||
        gp_control_is_finishing() || (others[rank].far && lesson == GP_LESSON_REFUSED))
        return;
    gp_advice_t advice = {.size_class = (uint8_t)gp_cost_size_class(receive->bytes)};
    inbound_t *entry = inbound_of(rank, advice.size_class);
    if (lesson == GP_LESSON_AWKWARD) {
        entry->plain_to_come = PLAIN_AFTER_AWKWARD;
    } else if (entry->plain_to_come) {
        entry->plain_to_come--;
    } else if (!gp_engine.settings.learn) {
        advice.by_mpi = others[rank].far;
    } else {
        add_time(entry, lesson, receive);
        advice.by_mpi = (gp_costs_pick(&entry->estimator.costs) == 0) == others[rank].far;
    }
    advise(rank, entry, advice);
}
