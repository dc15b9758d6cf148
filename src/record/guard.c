#include "record/guard.h"

#include "base/clock.h"
#include "base/status.h"

#include <errno.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

/* A handler that the program sets later may call the one that it replaced. So each time that the
 * guard goes back on top it does so under another name, which remembers what lies beneath it. */
enum { LAYERS = 8 };
typedef void handler_t(int number, siginfo_t *info, void *context);

static struct sigaction beneath[LAYERS];
static size_t layers_used;
static gp_guard_claim_t *volatile claims;
static void *claimant;
static size_t page_bytes;
static _Thread_local uint64_t due;
struct gp_guard_turn gp_guard_turn;
static _Thread_local volatile bool unblocked_here;

static bool make_private(char *address)
{
    char *page = address - (uintptr_t)address % page_bytes;
    void *copy = mmap(NULL, page_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (copy == MAP_FAILED)
        return false;
    /* Keeps what the page held, if it can still be read; the kernel's copy fails with no signal. */
    process_vm_readv(getpid(), &(struct iovec){copy, page_bytes}, 1,
                     &(struct iovec){page, page_bytes}, 1, 0);
    return mremap(copy, page_bytes, page_bytes, MREMAP_MAYMOVE | MREMAP_FIXED, page) != MAP_FAILED;
}

static void on_bus_error(int number, siginfo_t *info, void *context, const struct sigaction *before)
{
    int error = errno;
    bool is_fault = info->si_code > 0;
    bool mended =
        is_fault && claims && claims(claimant, info->si_addr) && make_private(info->si_addr);
    /* The program had blocked it, and so must find it pending. */
    if (!is_fault && unblocked_here) {
        sigaddset(&((ucontext_t *)context)->uc_sigmask, number);
        unblocked_here = false;
        mended = kill(getpid(), number) == 0;
    }
    errno = error;
    if (mended || (before->sa_handler == SIG_IGN && !is_fault))
        return;
    bool has_handler = before->sa_handler != SIG_DFL && before->sa_handler != SIG_IGN;
    if (!has_handler || before->sa_flags & SA_RESETHAND)
        signal(number, SIG_DFL);
    if (!has_handler)
        raise(number);
    else if (before->sa_flags & SA_SIGINFO)
        before->sa_sigaction(number, info, context);
    else
        before->sa_handler(number);
}

#define LAYER(n)                                                     \
    static void layer##n(int number, siginfo_t *info, void *context) \
    {                                                                \
        on_bus_error(number, info, context, &beneath[n]);            \
    }
#define EACH_LAYER(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7)
#define LAYER_NAME(n) layer##n,

EACH_LAYER(LAYER)

static handler_t *const layers[LAYERS] = {EACH_LAYER(LAYER_NAME)};

static void go_on_top(void)
{
    struct sigaction now;
    size_t layer = layers_used;
    sigaction(SIGBUS, NULL, &now);
    for (size_t i = 0; i < layers_used; i++) {
        if (now.sa_sigaction == layers[i])
            return;
        layer = now.sa_sigaction == beneath[i].sa_sigaction ? i : layer;
    }
    if (layer == LAYERS)
        return;
    beneath[layer] = now;
    layers_used += layer == layers_used;
    sigaction(
        SIGBUS,
        &(struct sigaction){.sa_sigaction = layers[layer],
                            .sa_mask = now.sa_mask,
                            .sa_flags = SA_SIGINFO | SA_ONSTACK | (now.sa_flags & SA_RESTART)},
        NULL);
}

/* A fault in a thread that blocks the signal kills the process, whatever the handler. */
static void unblock(void)
{
    sigset_t set;
    if (pthread_sigmask(SIG_BLOCK, NULL, &set) != 0 || !sigismember(&set, SIGBUS) ||
        (sigpending(&set) == 0 && sigismember(&set, SIGBUS)))
        return;
    unblocked_here = true;
    sigemptyset(&set);
    sigaddset(&set, SIGBUS);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
}

void gp_guard_renew(uint64_t now)
{
    enum { SHORTEST_NS = 20000, LONGEST_NS = 1000000, TIMES_ITS_COST = 200 };
    static uint64_t least_cost = LONGEST_NS;
    uint64_t began = gp_now();
    if (claims) {
        go_on_top();
        unblock();
        least_cost = gp_min(least_cost, gp_now() - began);
    }
    due = now + gp_min(gp_max(TIMES_ITS_COST * least_cost, SHORTEST_NS), LONGEST_NS);
    gp_guard_turn = (struct gp_guard_turn){pthread_self(), due};
}

void gp_guard_take_turn(uint64_t now)
{
    if (now >= due)
        gp_guard_renew(now);
    else
        gp_guard_turn = (struct gp_guard_turn){pthread_self(), due};
}

void gp_guard_open(gp_guard_claim_t *claim, void *owner)
{
    page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    claimant = owner;
    claims = claim;
    gp_guard_renew(0);
}

/* A handler that the program has set since may still call a layer. */
void gp_guard_close(void)
{
    struct sigaction now;
    claims = NULL;
    sigaction(SIGBUS, NULL, &now);
    for (size_t i = 0; i < layers_used; i++)
        if (now.sa_sigaction == layers[i])
            sigaction(SIGBUS, &beneath[i], NULL);
}
