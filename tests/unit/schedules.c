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

enum { PER_NODE = 8, UNTOUCHED = 0, MOST_RANKS = 1024 };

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
    message_t *posted;
    int posted_count;
    uint64_t sent_away; /* cells, to other nodes */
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

static int node_of(const gp_coll_shape_t *shape, int rank)
{
    return shape->nodes ? shape->nodes->node_of[rank] : rank / PER_NODE;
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
        if (node_of(&job->shape, rank) != node_of(&job->shape, mine->step.peer)) {
            job->between_nodes += send->count;
            job->ranks[receive->step.peer].sent_away += send->count;
        }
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
        assert_true(posted <= GP_MOST_POSTED || schedule->unbounded);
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

/* The width of a grid that wraps round along its rows only; 0 for calls that have no topology. */
static int grid;

static int grid_neighbour(int ranks, int rank, int direction)
{
    const int step = direction % 2 ? 1 : -1, above = rank + step * grid;
    if (direction < 2)
        return rank / grid * grid + (rank + step + grid) % grid;
    return above >= 0 && above < ranks ? above : -1;
}

static void place_on_grid(gp_coll_shape_t *shape)
{
    static int neighbours[4];
    for (int direction = 0; direction < 4; direction++)
        neighbours[direction] = grid_neighbour(shape->ranks, shape->rank, direction);
    shape->sources = shape->destinations = (gp_rank_list_t){neighbours, 4};
    shape->cartesian = true;
}

/* The caller fills the send buffers of `cells`, which in place are the receive buffers. */
static job_t build(gp_builder_t *builder, gp_coll_shape_t shape, size_t cells)
{
    job_t job = {shape, .ranks = gp_alloc((size_t)shape.ranks * sizeof(rank_t))};
    for (shape.rank = 0; shape.rank < shape.ranks; shape.rank++) {
        rank_t *r = &job.ranks[shape.rank];
        shape.out_is_workable = below(2);
        shape.in_is_workable = shape.in_place ? shape.out_is_workable : below(2);
        if (grid)
            place_on_grid(&shape);
        builder(&r->schedule, &shape);
        r->posted = gp_alloc((r->schedule.unbounded ? r->schedule.count + 1 : GP_MOST_POSTED) *
                             sizeof *r->posted);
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
        free(r->posted);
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

/* Nodes have up to `most` ranks, and in every other job those are not numbered together. */
static gp_node_map_t *random_nodes(int ranks, size_t most)
{
    uint64_t nodes[MOST_RANKS];
    for (int rank = 0, left = 0; rank < ranks; rank++, left--) {
        nodes[rank] = left ? nodes[rank - 1] : (uint64_t)rank;
        left = left ? left : (int)(most / 2 + 1 + below((most + 1) / 2));
    }
    for (int rank = below(2) ? 0 : ranks; rank < ranks; rank++) {
        const uint64_t own = nodes[rank];
        const size_t other = below((size_t)ranks);
        nodes[rank] = nodes[other];
        nodes[other] = own;
    }
    return gp_node_map_of(nodes, ranks);
}

static void for_each_shape(void (*check)(gp_coll_shape_t), bool by_nodes)
{
    static const int large[] = {63, 64, 65, 100, 129, 1000, MOST_RANKS};
    for (size_t i = 0; i < 33 + GP_COUNT(large); i++) {
        const int ranks = i < 33 ? (int)i + 1 : large[i - 33];
        for (int in_place = 0; in_place < 2; in_place++) {
            gp_node_map_t *nodes =
                by_nodes ? random_nodes(ranks, 2 + below(ranks == 129 ? 90 : 12)) : NULL;
            if (!nodes || nodes->count > 1)
                check((gp_coll_shape_t){.ranks = ranks,
                                        .root = (int)below((size_t)ranks),
                                        .in_place = in_place,
                                        .nodes = nodes});
            free(nodes);
        }
    }
}

static uint64_t nodes_of(gp_coll_shape_t shape)
{
    return (uint64_t)(shape.nodes ? shape.nodes->count : (shape.ranks + PER_NODE - 1) / PER_NODE);
}

static uint64_t off_node_of(gp_coll_shape_t shape, int rank)
{
    return (uint64_t)(shape.ranks - gp_min(PER_NODE, shape.ranks - rank / PER_NODE * PER_NODE));
}

static uint64_t broadcast_by(gp_builder_t *builder, gp_coll_shape_t shape)
{
    job_t job = build(builder, shape, 1);
    *in_of(&job, shape.root) = given(0, 0);
    run(&job);
    for (int rank = 0; rank < shape.ranks; rank++)
        assert_int_equal(*in_of(&job, rank), given(0, 0));
    destroy(&job);
    return job.between_nodes;
}

static void check_broadcast(gp_coll_shape_t shape)
{
    shape.root = shape.in_place ? 0 : shape.root;
    const uint64_t between_nodes = broadcast_by(gp_build_broadcast, shape);
    if (shape.root == 0 || shape.nodes)
        assert_int_equal(between_nodes, nodes_of(shape) - 1);
    if (!shape.nodes)
        assert_int_equal(broadcast_by(gp_build_linear_broadcast, shape),
                         off_node_of(shape, shape.root));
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

static job_t allgathered(gp_builder_t *builder, gp_coll_shape_t shape)
{
    job_t job = with_one_block_each(builder, shape, false);
    for (int rank = 0; rank < shape.ranks; rank++)
        for (int from = 0; from < shape.ranks; from++)
            assert_int_equal(in_of(&job, rank)[from], given(from, 0));
    return job;
}

/* By nodes, each rank sends its own block to each other node, and nothing else crosses. */
static void check_allgather(gp_coll_shape_t shape)
{
    job_t job = allgathered(gp_build_allgather, shape);
    assert_true(job.between_nodes <= nodes_of(shape) * (uint64_t)(shape.ranks - 1));
    for (int rank = 0; shape.nodes && rank < shape.ranks; rank++)
        assert_int_equal(job.ranks[rank].sent_away, nodes_of(shape) - 1);
    destroy(&job);
    if (!shape.nodes) {
        job = allgathered(gp_build_linear_allgather, shape);
        destroy(&job);
    }
}

/* Grids of width 1 and 2 have one rank as both neighbours in a row. */
static void check_neighbours(gp_coll_shape_t shape)
{
    const bool one_block = shape.in_place;
    shape.in_place = false;
    for (grid = 1 + (int)below(8); shape.ranks % grid;)
        grid--;
    job_t job =
        build(one_block ? gp_build_neighbour_allgather : gp_build_neighbour_alltoall, shape, 4);
    fill(&job);
    run(&job);
    uint64_t least = 0;
    for (int i = 0; i < 4 * shape.ranks; i++) {
        const int from = grid_neighbour(shape.ranks, i / 4, i % 4);
        least += from >= 0 && from / PER_NODE != i / 4 / PER_NODE;
        assert_int_equal(in_of(&job, i / 4)[i % 4],
                         from < 0 ? UNTOUCHED : given(from, one_block ? 0 : (size_t)(i % 4 ^ 1)));
    }
    assert_int_equal(job.between_nodes, least);
    destroy(&job);
    grid = 0;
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
static cell_t fold(cell_t *values, int members)
{
    size_t count = 1;
    while (2 * count <= (size_t)members)
        count *= 2;
    for (size_t i = 0, paired = (size_t)members - count; i < count; i++)
        values[i] = i < paired ? combined(values[2 * i], values[2 * i + 1]) : values[i + paired];
    for (; count > 1; count /= 2)
        for (size_t i = 0; i < count / 2; i++)
            values[i] = combined(values[2 * i], values[2 * i + 1]);
    return values[0];
}

static cell_t total_of(gp_coll_shape_t shape, size_t cell)
{
    static cell_t values[MOST_RANKS], of_nodes[MOST_RANKS];
    const int nodes = shape.nodes ? shape.nodes->count : 1;
    for (int node = 0; node < nodes; node++) {
        const int count = shape.nodes ? gp_node_size(shape.nodes, node) : shape.ranks;
        for (int i = 0; i < count; i++)
            values[i] = given(shape.nodes ? gp_node_rank(shape.nodes, node, i) : i, cell);
        of_nodes[node] = fold(values, count);
    }
    return fold(of_nodes, nodes);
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
        assert_int_equal(in_of(&job, shape.root)[i], total_of(shape, i));
    for (int rank = 0; rank < shape.ranks && !shape.in_place; rank++)
        assert_true(rank == shape.root || !job.ranks[rank].schedule.reach[GP_AREA_IN]);
    destroy(&job);
}

/* No algorithm can have less cross than the vector, twice, for each node but one. */
static void check_allreduce(gp_coll_shape_t shape)
{
    const size_t cells = 1 + below(300);
    job_t job = reduced(gp_build_allreduce, shape, cells);
    for (size_t i = 0; i < cells; i++) {
        const cell_t total = total_of(shape, i);
        for (int rank = 0; rank < shape.ranks; rank++)
            assert_int_equal(in_of(&job, rank)[i], total);
    }
    if (shape.nodes || !(shape.ranks & (shape.ranks - 1)))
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
                             total_of(shape, start / sizeof(cell_t) + i));
    }
    assert_true(!shape.nodes || job.between_nodes <= nodes_of(shape) * cells);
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

#define SHAPES_TEST(name, knows_nodes)                                \
    TEST(name)                                                        \
    {                                                                 \
        for (int by_nodes = 0; by_nodes <= (knows_nodes); by_nodes++) \
            for_each_shape(check_##name, by_nodes);                   \
    }

SHAPES_TEST(broadcast, true)
SHAPES_TEST(gather, false)
SHAPES_TEST(scatter, false)
SHAPES_TEST(allgather, true)
SHAPES_TEST(alltoall, false)
SHAPES_TEST(neighbours, false)
SHAPES_TEST(reduce, true)
SHAPES_TEST(allreduce, true)
SHAPES_TEST(reduce_scatter, true)
SHAPES_TEST(scans, false)

/* Four nodes of four ranks, which are dealt out in turn. */
TEST(every_rank_uses_its_nic)
{
    uint64_t nodes[16];
    for (size_t rank = 0; rank < GP_COUNT(nodes); rank++)
        nodes[rank] = rank % 4;
    gp_node_map_t *map = gp_node_map_of(nodes, GP_COUNT(nodes));
    job_t job = build(gp_build_allreduce,
                      (gp_coll_shape_t){.ranks = 16,
                                        .bytes = 160 * sizeof(cell_t),
                                        .width = sizeof(cell_t),
                                        .segment = 4096,
                                        .nodes = map},
                      160);
    run(&job);
    for (size_t rank = 0; rank < GP_COUNT(nodes); rank++)
        assert_int_equal(job.ranks[rank].sent_away, 2 * 3 * 160 / 16);
    destroy(&job);
    free(map);
}

RUN_TESTS(cmocka_unit_test(broadcast), cmocka_unit_test(gather), cmocka_unit_test(scatter),
          cmocka_unit_test(allgather), cmocka_unit_test(alltoall), cmocka_unit_test(neighbours),
          cmocka_unit_test(reduce), cmocka_unit_test(allreduce), cmocka_unit_test(reduce_scatter),
          cmocka_unit_test(scans), cmocka_unit_test(every_rank_uses_its_nic))
