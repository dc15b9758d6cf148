/* Every builder, with all its ranks run against each other. Sends end only once they are received,
 * and a buffer may not be touched while a message uses it. */
#include "base/hash.h"
#include "base/status.h"
#include "schedule/schedule.h"
#include "unit.h"

#include <stdlib.h>
#include <string.h>

/* A block, or a number. Numbers are combined by a hash, so the result shows the order. */
typedef uint64_t cell_t;

enum { PER_NODE = 8, UNTOUCHED = 0 };

typedef struct message {
    gp_coll_step_t step;
    cell_t *cells, copy;
    size_t count;
} message_t;

typedef struct rank {
    gp_schedule_t schedule;
    size_t next;
    cell_t *areas[GP_AREAS];
    size_t cells[GP_AREAS];
    message_t posted[GP_MOST_POSTED];
    int posted_count;
} rank_t;

typedef struct job {
    gp_coll_shape_t shape;
    rank_t *ranks;
    uint64_t between_nodes; /* cells */
} job_t;

static uint64_t dice = 1;

static size_t below(size_t limit)
{
    return (dice = gp_hash_pair(dice, 1)) % limit;
}

static cell_t given(int rank, size_t cell)
{
    return gp_hash_pair((uint64_t)rank + 1, cell) | 1;
}

static cell_t combined(cell_t left, cell_t right)
{
    return gp_hash_pair(left, 3 * right) | 1;
}

static size_t cells_of(const job_t *job, const gp_coll_step_t *step)
{
    return job->shape.width ? step->bytes / sizeof(cell_t) : 1;
}

/* It must lie in its area, and clear of what messages are using. */
static cell_t *use(const job_t *job, rank_t *r, const gp_coll_step_t *step, gp_operand_t place,
                   bool writes)
{
    const size_t first = job->shape.width ? place.at / sizeof(cell_t) : place.at;
    const size_t count = cells_of(job, step);
    if (!count)
        return NULL;
    assert_true(first + count <= r->cells[place.area]);
    assert_false(writes && place.area == GP_AREA_OUT);
    cell_t *cells = r->areas[place.area] + first;
    for (const message_t *m = r->posted; m < r->posted + r->posted_count; m++)
        if (m->step.kind == GP_STEP_RECEIVE || (writes && m->step.kind == GP_STEP_SEND))
            assert_true(cells + count <= m->cells || m->cells + m->count <= cells);
    return cells;
}

static void withdraw(rank_t *r, message_t *m)
{
    memmove(m, m + 1, (size_t)(r->posted + --r->posted_count - m) * sizeof *m);
}

/* Returns whether it found its other half. */
static bool match(job_t *job, int rank, const message_t *mine)
{
    rank_t *other = &job->ranks[mine->step.peer];
    const bool receiving = mine->step.kind == GP_STEP_RECEIVE;
    for (message_t *m = other->posted; m < other->posted + other->posted_count; m++) {
        if (m->step.peer != rank || (m->step.kind == GP_STEP_RECEIVE) == receiving)
            continue;
        const message_t *send = receiving ? m : mine, *receive = receiving ? mine : m;
        assert_int_equal(send->count, receive->count);
        memcpy(receive->cells, send->step.kind == GP_STEP_SEND_COPY ? &send->copy : send->cells,
               send->count * sizeof(cell_t));
        job->between_nodes += rank / PER_NODE != mine->step.peer / PER_NODE ? send->count : 0;
        withdraw(other, m);
        return true;
    }
    return false;
}

static void post(job_t *job, int rank, const gp_coll_step_t *step)
{
    rank_t *r = &job->ranks[rank];
    const bool receiving = step->kind == GP_STEP_RECEIVE;
    message_t m = {*step, use(job, r, step, receiving ? step->to : step->from, receiving),
                   .count = cells_of(job, step)};
    assert_in_range(step->peer, 0, job->shape.ranks - 1);
    if (!m.cells)
        return;
    m.copy = *m.cells;
    if (!match(job, rank, &m))
        r->posted[r->posted_count++] = m;
}

static void compute(const job_t *job, rank_t *r, const gp_coll_step_t *step)
{
    const bool reduces = step->kind == GP_STEP_REDUCE;
    const size_t count = cells_of(job, step);
    cell_t *to = use(job, r, step, step->to, true);
    const cell_t *operands[] = {use(job, r, step, step->from, false),
                                use(job, r, step, reduces ? step->right : step->from, false)};
    for (size_t i = 0; count && i < GP_COUNT(operands); i++)
        assert_true(operands[i] == to || operands[i] + count <= to || to + count <= operands[i]);
    for (size_t i = 0; i < count; i++)
        to[i] = reduces ? combined(operands[0][i], operands[1][i]) : operands[0][i];
}

/* Returns whether it took a step. */
static bool advance(job_t *job, int rank)
{
    rank_t *r = &job->ranks[rank];
    const size_t before = r->next;
    for (; r->next < r->schedule.count; r->next++) {
        const gp_coll_step_t *step = &r->schedule.steps[r->next];
        if (step->kind == GP_STEP_FENCE && r->posted_count)
            break;
        if (step->kind < GP_STEP_FENCE)
            post(job, rank, step);
        else if (step->kind != GP_STEP_FENCE)
            compute(job, r, step);
    }
    return r->next > before;
}

static void check_local_rules(const gp_schedule_t *schedule, const gp_coll_shape_t *shape)
{
    int posted = 0;
    for (const gp_coll_step_t *s = schedule->steps; s < schedule->steps + schedule->count; s++) {
        const gp_operand_t places[] = {s->to, s->from, s->right};
        posted = s->kind == GP_STEP_FENCE ? 0 : posted + (s->kind < GP_STEP_FENCE);
        assert_true(posted <= GP_MOST_POSTED);
        if (shape->width && s->kind == GP_STEP_SEND)
            assert_true(s->from.area != GP_AREA_OUT || shape->out_is_workable);
        if (shape->width && s->kind == GP_STEP_RECEIVE && !shape->share_ends)
            assert_true(s->to.area != GP_AREA_IN || shape->in_is_workable);
        for (size_t i = 0; s->kind == GP_STEP_REDUCE && i < GP_COUNT(places); i++) {
            assert_true(places[i].area != GP_AREA_OUT || shape->out_is_workable);
            assert_true(places[i].area != GP_AREA_IN || shape->in_is_workable);
        }
    }
    assert_true(schedule->reach[GP_AREA_SUMS] <= shape->segment);
    assert_true(schedule->reach[GP_AREA_ARRIVING] <= shape->segment);
}

/* The caller fills the send buffers of `cells`, which in place are the receive buffers. */
static job_t build(gp_builder_t *builder, gp_coll_shape_t shape, size_t cells)
{
    job_t job = {shape, .ranks = gp_alloc((size_t)shape.ranks * sizeof(rank_t))};
    for (shape.rank = 0; shape.rank < shape.ranks; shape.rank++) {
        rank_t *r = &job.ranks[shape.rank];
        shape.out_is_workable = below(2);
        shape.in_is_workable = shape.in_place ? shape.out_is_workable : below(2);
        builder(&r->schedule, &shape);
        check_local_rules(&r->schedule, &shape);
        for (gp_area_t area = 0; area < GP_AREAS; area++) {
            r->cells[area] = area <= GP_AREA_IN ? cells : r->schedule.reach[area] / sizeof(cell_t);
            r->areas[area] = gp_alloc((r->cells[area] + 1) * sizeof(cell_t));
        }
        if (shape.in_place) {
            free(r->areas[GP_AREA_OUT]);
            r->areas[GP_AREA_OUT] = r->areas[GP_AREA_IN];
        }
    }
    return job;
}

static void run(job_t *job)
{
    for (bool any = true; any;) {
        any = false;
        for (int rank = 0; rank < job->shape.ranks; rank++)
            any |= advance(job, rank);
    }
    for (const rank_t *r = job->ranks; r < job->ranks + job->shape.ranks; r++) {
        assert_int_equal(r->next, r->schedule.count);
        assert_int_equal(r->posted_count, 0);
    }
}

static void destroy(job_t *job)
{
    for (rank_t *r = job->ranks; r < job->ranks + job->shape.ranks; r++) {
        for (gp_area_t area = job->shape.in_place ? GP_AREA_IN : GP_AREA_OUT; area < GP_AREAS;
             area++)
            free(r->areas[area]);
        gp_schedule_clear(&r->schedule);
    }
    free(job->ranks);
}

static cell_t *out_of(const job_t *job, int rank)
{
    return job->ranks[rank].areas[GP_AREA_OUT];
}

static cell_t *in_of(const job_t *job, int rank)
{
    return job->ranks[rank].areas[GP_AREA_IN];
}

static void fill(const job_t *job)
{
    for (int rank = 0; rank < job->shape.ranks; rank++)
        for (size_t i = 0; i < job->ranks[rank].cells[GP_AREA_OUT]; i++)
            out_of(job, rank)[i] = given(rank, i);
}

static void for_each_shape(void (*check)(gp_coll_shape_t))
{
    static const int large[] = {63, 64, 65, 100, 129, 1000, 1024};
    for (size_t i = 0; i < 33 + GP_COUNT(large); i++) {
        const int ranks = i < 33 ? (int)i + 1 : large[i - 33];
        for (int in_place = 0; in_place < 2; in_place++)
            check((gp_coll_shape_t){
                .ranks = ranks, .root = (int)below((size_t)ranks), .in_place = in_place});
    }
}

static uint64_t nodes_of(gp_coll_shape_t shape)
{
    return ((uint64_t)shape.ranks + PER_NODE - 1) / PER_NODE;
}

static uint64_t off_node_of(gp_coll_shape_t shape, int rank)
{
    return (uint64_t)(shape.ranks - gp_min(PER_NODE, shape.ranks - rank / PER_NODE * PER_NODE));
}

static void check_broadcast(gp_coll_shape_t shape)
{
    shape.root = shape.in_place ? 0 : shape.root;
    job_t job = build(gp_build_broadcast, shape, 1);
    *in_of(&job, shape.root) = given(0, 0);
    run(&job);
    for (int rank = 0; rank < shape.ranks; rank++)
        assert_int_equal(*in_of(&job, rank), given(0, 0));
    if (shape.root == 0)
        assert_int_equal(job.between_nodes, nodes_of(shape) - 1);
    destroy(&job);
}

/* In place, a rank's own block is where it belongs among all of them. */
static job_t with_one_block_each(gp_builder_t *builder, gp_coll_shape_t shape, bool rooted)
{
    job_t job = build(builder, shape, (size_t)shape.ranks);
    for (int rank = 0; rank < shape.ranks; rank++)
        out_of(&job, rank)[shape.in_place && (!rooted || rank == shape.root) ? rank : 0] =
            given(rank, 0);
    run(&job);
    return job;
}

static void check_gather(gp_coll_shape_t shape)
{
    job_t job = with_one_block_each(gp_build_gather, shape, true);
    for (int from = 0; from < shape.ranks; from++)
        assert_int_equal(in_of(&job, shape.root)[from], given(from, 0));
    assert_int_equal(job.between_nodes, off_node_of(shape, shape.root));
    destroy(&job);
}

static void check_allgather(gp_coll_shape_t shape)
{
    job_t job = with_one_block_each(gp_build_allgather, shape, false);
    for (int rank = 0; rank < shape.ranks; rank++)
        for (int from = 0; from < shape.ranks; from++)
            assert_int_equal(in_of(&job, rank)[from], given(from, 0));
    assert_true(job.between_nodes <= nodes_of(shape) * (uint64_t)(shape.ranks - 1));
    destroy(&job);
}

static void check_scatter(gp_coll_shape_t shape)
{
    job_t job = build(gp_build_scatter, shape, (size_t)shape.ranks);
    fill(&job);
    run(&job);
    for (int rank = 0; rank < shape.ranks; rank++)
        assert_int_equal(in_of(&job, rank)[shape.in_place && rank == shape.root ? rank : 0],
                         given(shape.root, (size_t)rank));
    assert_int_equal(job.between_nodes, off_node_of(shape, shape.root));
    destroy(&job);
}

static void check_alltoall(gp_coll_shape_t shape)
{
    uint64_t least = 0;
    job_t job = build(gp_build_alltoall, shape, (size_t)shape.ranks);
    fill(&job);
    run(&job);
    for (int rank = 0; rank < shape.ranks; rank++) {
        least += off_node_of(shape, rank);
        for (int from = 0; from < shape.ranks; from++)
            assert_int_equal(in_of(&job, rank)[from], given(from, (size_t)rank));
    }
    assert_int_equal(job.between_nodes, least);
    destroy(&job);
}

/* The order that the manual promises. */
static cell_t total_of(int ranks, size_t cell)
{
    cell_t values[1024] = {0};
    int count = 1;
    while (2 * count <= ranks)
        count *= 2;
    for (int i = 0, paired = ranks - count; i < count; i++)
        values[i] = i < paired ? combined(given(2 * i, cell), given(2 * i + 1, cell))
                               : given(i + paired, cell);
    for (; count > 1; count /= 2)
        for (size_t i = 0; i < (size_t)count / 2; i++)
            values[i] = combined(values[2 * i], values[2 * i + 1]);
    return values[0];
}

static job_t reduced(gp_builder_t *builder, gp_coll_shape_t shape, size_t cells)
{
    shape.width = sizeof(cell_t);
    shape.bytes = cells * sizeof(cell_t);
    shape.segment = (cells / (1 + below(3)) + 1) * sizeof(cell_t);
    job_t job = build(builder, shape, cells);
    fill(&job);
    run(&job);
    return job;
}

static void check_reduce(gp_coll_shape_t shape)
{
    const size_t cells = 1 + below(300);
    job_t job = reduced(gp_build_reduce, shape, cells);
    for (size_t i = 0; i < cells; i++)
        assert_int_equal(in_of(&job, shape.root)[i], total_of(shape.ranks, i));
    for (int rank = 0; rank < shape.ranks && !shape.in_place; rank++)
        assert_true(rank == shape.root || !job.ranks[rank].schedule.reach[GP_AREA_IN]);
    destroy(&job);
}

/* With a power of two, each node sends less than the vector while halving, and again after. */
static void check_allreduce(gp_coll_shape_t shape)
{
    const size_t cells = 1 + below(300);
    job_t job = reduced(gp_build_allreduce, shape, cells);
    for (size_t i = 0; i < cells; i++) {
        const cell_t total = total_of(shape.ranks, i);
        for (int rank = 0; rank < shape.ranks; rank++)
            assert_int_equal(in_of(&job, rank)[i], total);
    }
    if (!(shape.ranks & (shape.ranks - 1)))
        assert_int_equal(job.between_nodes, 2 * (nodes_of(shape) - 1) * cells);
    destroy(&job);
}

/* Shares are empty or short, but for one that spans many ranks' ranges. */
static void check_reduce_scatter(gp_coll_shape_t shape)
{
    size_t ends[1024], cells = 0;
    for (int rank = 0; rank < shape.ranks; rank++) {
        cells += rank == shape.root ? 1 + below(2 * (size_t)shape.ranks) : below(3);
        ends[rank] = cells * sizeof(cell_t);
    }
    shape.share_ends = ends;
    job_t job = reduced(gp_build_reduce_scatter, shape, cells);
    for (size_t rank = 0, start = 0; rank < (size_t)shape.ranks; start = ends[rank++]) {
        assert_true(job.ranks[rank].schedule.reach[GP_AREA_IN] <= ends[rank] - start);
        for (size_t i = 0; i < (ends[rank] - start) / sizeof(cell_t); i++)
            assert_int_equal(in_of(&job, (int)rank)[i],
                             total_of(shape.ranks, start / sizeof(cell_t) + i));
    }
    destroy(&job);
}

/* Of `span` ranks up to `last`, or as many as there are. */
static cell_t prefix_of(int last, int span, size_t cell)
{
    if (span == 1)
        return given(last, cell);
    const cell_t right = prefix_of(last, span / 2, cell);
    return last < span / 2 ? right : combined(prefix_of(last - span / 2, span / 2, cell), right);
}

static void check_scans(gp_coll_shape_t shape)
{
    const size_t cells = 1 + below(5);
    job_t scan = reduced(gp_build_scan, shape, cells),
          exscan = reduced(gp_build_exscan, shape, cells);
    for (size_t i = 0; i < cells; i++) {
        assert_int_equal(in_of(&exscan, 0)[i], shape.in_place ? given(0, i) : UNTOUCHED);
        for (int rank = 0; rank < shape.ranks; rank++) {
            assert_int_equal(in_of(&scan, rank)[i], prefix_of(rank, 1024, i));
            if (rank)
                assert_int_equal(in_of(&exscan, rank)[i], in_of(&scan, rank - 1)[i]);
        }
    }
    destroy(&scan);
    destroy(&exscan);
}

#define SHAPES_TEST(name)             \
    TEST(name)                        \
    {                                 \
        for_each_shape(check_##name); \
    }

SHAPES_TEST(broadcast)
SHAPES_TEST(gather)
SHAPES_TEST(scatter)
SHAPES_TEST(allgather)
SHAPES_TEST(alltoall)
SHAPES_TEST(reduce)
SHAPES_TEST(allreduce)
SHAPES_TEST(reduce_scatter)
SHAPES_TEST(scans)

RUN_TESTS(cmocka_unit_test(broadcast), cmocka_unit_test(gather), cmocka_unit_test(scatter),
          cmocka_unit_test(allgather), cmocka_unit_test(alltoall), cmocka_unit_test(reduce),
          cmocka_unit_test(allreduce), cmocka_unit_test(reduce_scatter), cmocka_unit_test(scans))
