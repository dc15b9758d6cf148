#include "unit.h"

#include "base/status.h"
#include "engine/control/shm_queue.h"
#include "engine/core/counters.h"
#include "engine/pt2pt/state.h"

#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* A state, and what the counters then say of a request that has a bounce buffer until it matches.
 */
typedef struct step {
    gp_request_state_t state;
    size_t expected, awaited;
} step_t;

/* clang-format off */
#define NEW         {GP_REQ_NEW, 0, 0}
#define IN_MPI      {GP_REQ_IN_MPI, 0, 0}
#define WAIT_FIN    {GP_REQ_WAIT_FIN, 0, 1}
#define PACKING     {GP_REQ_PACKING, 0, 1}
#define DEFERRED    {GP_REQ_DEFERRED, 0, 0}
#define PROBED      {GP_REQ_PROBED, 0, 0}
#define POSTED      {GP_REQ_POSTED, 1, 0}
#define WAIT_HEADER {GP_REQ_WAIT_HEADER, 1, 1}
#define MOVING      {GP_REQ_MOVING, 0, 1}
#define WAIT_REPACK {GP_REQ_WAIT_REPACK, 0, 1}
#define WAIT_EAGER  {GP_REQ_WAIT_EAGER, 0, 1}
#define WAIT_GPU    {GP_REQ_WAIT_GPU, 0, 1}
#define DONE        {GP_REQ_DONE, 0, 0}

/* Each ends in FREE. */
static const struct life {
    gp_request_kind_t kind;
    step_t steps[12];
} lives[] = {
    {GP_KIND_SEND, {NEW, IN_MPI, DONE}},
    {GP_KIND_SEND, {NEW, DONE}},
    {GP_KIND_SEND, {NEW, WAIT_FIN, PACKING, WAIT_FIN, IN_MPI, DONE}},
    {GP_KIND_RECEIVE, {NEW}},
    {GP_KIND_RECEIVE, {NEW, POSTED, DONE}},
    {GP_KIND_RECEIVE, {NEW, DEFERRED, POSTED, WAIT_HEADER, MOVING, WAIT_EAGER, MOVING, DONE}},
    {GP_KIND_RECEIVE, {NEW, WAIT_HEADER, MOVING, WAIT_REPACK, MOVING, DONE}},
    {GP_KIND_RECEIVE, {NEW, PROBED, POSTED, DONE}},
    {GP_KIND_RECEIVE, {NEW, PROBED, MOVING, DONE}},
    {GP_KIND_RECEIVE, {NEW, POSTED, WAIT_GPU, DONE}},
    {GP_KIND_RECEIVE, {NEW, PROBED, WAIT_GPU, MOVING, DONE}},
    {GP_KIND_RECEIVE, {NEW, WAIT_HEADER, WAIT_GPU, MOVING, WAIT_EAGER, WAIT_GPU, MOVING, DONE}},
    {GP_KIND_PAIR, {NEW}},
    {GP_KIND_COLLECTIVE, {NEW, MOVING, DONE}},
    {GP_KIND_PERSISTENT, {NEW}},
};
/* clang-format on */

TEST(every_legal_move_is_made_and_counted)
{
    static bool made[GP_KINDS][GP_REQ_STATES][GP_REQ_STATES];
    for (const struct life *life = lives; life < lives + GP_COUNT(lives); life++) {
        gp_machine_state_t machine = {.kind = life->kind};
        const step_t *step = life->steps;
        do {
            made[life->kind][machine.state][step->state] = true;
            gp_state_change(&machine, step->state, life->kind == GP_KIND_RECEIVE);
            assert_int_equal(gp_counters.requests,
                             step->state != GP_REQ_FREE && life->kind != GP_KIND_PERSISTENT);
            assert_int_equal(gp_counters.expected, step->expected);
            assert_int_equal(gp_counters.awaited, step->awaited);
        } while (step++->state != GP_REQ_FREE);
    }
    for (gp_request_kind_t kind = 0; kind < GP_KINDS; kind++)
        for (gp_request_state_t from = 0; from < GP_REQ_STATES; from++)
            for (gp_request_state_t to = 0; to < GP_REQ_STATES; to++)
                assert_int_equal(gp_state_may_change(kind, from, to), made[kind][from][to]);
}

TEST(a_host_receive_is_not_expected_on_a_gpu)
{
    gp_machine_state_t machine = {.kind = GP_KIND_RECEIVE};
    const gp_request_state_t states[] = {GP_REQ_NEW, GP_REQ_POSTED, GP_REQ_DONE, GP_REQ_FREE};
    for (size_t i = 0; i < GP_COUNT(states); i++) {
        gp_state_change(&machine, states[i], false);
        assert_int_equal(gp_counters.expected, 0);
    }
}

TEST(an_illegal_move_ends_the_process)
{
    int status;
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        signal(SIGABRT, SIG_DFL);
        gp_state_change(&(gp_machine_state_t){GP_KIND_SEND, GP_REQ_WAIT_FIN, false}, GP_REQ_DONE,
                        false);
        _exit(0);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
}

enum { RACES = 10000 };

typedef struct racer {
    gp_shm_queue_t queue;
    bool won[RACES + 1];
    pthread_barrier_t *start;
} racer_t;

static void *race(void *argument)
{
    racer_t *racer = argument;
    pthread_barrier_wait(racer->start);
    for (uint32_t claim = 1; claim <= RACES; claim++)
        racer->won[claim] = gp_shm_queue_take_claim(&racer->queue, claim);
    return NULL;
}

TEST(a_message_is_claimed_or_revoked_and_never_both)
{
    static racer_t receiver, sender;
    pthread_barrier_t start;
    pthread_t thread;
    pthread_barrier_init(&start, NULL, 2);
    receiver.start = sender.start = &start;
    assert_true(gp_shm_queue_create(&receiver.queue));
    assert_true(gp_shm_queue_attach(&sender.queue, &receiver.queue.ring->id, 0));
    for (uint32_t claim = 1; claim <= RACES; claim++)
        assert_int_equal(gp_shm_queue_set_claim(&sender.queue), claim);
    assert_int_equal(pthread_create(&thread, NULL, race, &sender), 0);
    race(&receiver);
    pthread_join(thread, NULL);
    for (uint32_t claim = 1; claim <= RACES; claim++)
        assert_int_equal(receiver.won[claim] + sender.won[claim], 1);
    gp_ring_destroy(sender.queue.ring);
    gp_ring_destroy(receiver.queue.ring);
}

TEST(a_late_try_cannot_take_the_claim_that_has_its_word_now)
{
    gp_shm_queue_t receiver = {0}, sender = {0};
    assert_true(gp_shm_queue_create(&receiver));
    assert_true(gp_shm_queue_attach(&sender, &receiver.ring->id, 0));
    uint32_t first = gp_shm_queue_set_claim(&sender);
    for (uint32_t i = 1; i < GP_CLAIMS; i++)
        assert_int_not_equal(gp_shm_queue_set_claim(&sender), 0);
    assert_int_equal(gp_shm_queue_set_claim(&sender), 0); /* every word is in use */
    assert_true(gp_shm_queue_take_claim(&sender, first));
    uint32_t successor = gp_shm_queue_set_claim(&sender);
    assert_false(gp_shm_queue_take_claim(&receiver, first));
    assert_true(gp_shm_queue_take_claim(&receiver, successor));
    gp_ring_destroy(sender.ring);
    gp_ring_destroy(receiver.ring);
}

RUN_TESTS(cmocka_unit_test(every_legal_move_is_made_and_counted),
          cmocka_unit_test(a_host_receive_is_not_expected_on_a_gpu),
          cmocka_unit_test(an_illegal_move_ends_the_process),
          cmocka_unit_test(a_message_is_claimed_or_revoked_and_never_both),
          cmocka_unit_test(a_late_try_cannot_take_the_claim_that_has_its_word_now))
