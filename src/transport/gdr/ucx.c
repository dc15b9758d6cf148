#include "transport/gdr/ucx.h"

#include "base/library.h"
#include "base/status.h"
#include "base/thread.h"
#include "plan/plan.h"

#include <dlfcn.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

gp_ucx_t gp_ucp;

/* As it loads, UCX takes over signals that language runtimes rely on. */
static gpupath_status_t load_keeping_signals(const gp_symbol_t *symbols, size_t count)
{
    static const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGHUP};
    struct sigaction before[GP_COUNT(signals)];
    bool simulated;
    for (size_t i = 0; i < GP_COUNT(signals); i++)
        sigaction(signals[i], NULL, &before[i]);
    /* If MPI has loaded a UCX, this is that one. */
    gpupath_status_t status = gp_library_open("libucp.so.0", symbols, count, &gp_ucp, &simulated);
    for (size_t i = 0; i < GP_COUNT(signals); i++)
        sigaction(signals[i], &before[i], NULL);
    /* Tools that are preloaded in front of UCX see gpupath's calls, as they would if it were
     * linked. */
    for (size_t i = 0; i < count && status == GPUPATH_OK; i++) {
        void *function = dlsym(RTLD_DEFAULT, symbols[i].name);
        if (function)
            memcpy((char *)&gp_ucp + symbols[i].offset, &function, sizeof function);
    }
    return status;
}

static gp_reason_t load(void)
{
#define SYMBOL(name) {"ucp_" #name, offsetof(gp_ucx_t, name), false},
    static const gp_symbol_t symbols[] = {
        {"ucs_status_string", offsetof(gp_ucx_t, status_string), false}, GP_UCP_CALLS(SYMBOL)};
    unsigned release;
    gpupath_status_t status = load_keeping_signals(symbols, GP_COUNT(symbols));
    if (status != GPUPATH_OK)
        return status == GPUPATH_ERR_UNAVAILABLE ? GP_REASON_NO_UCX : GP_REASON_UCX_TOO_OLD;
    gp_ucp.get_version(&gp_ucp.major, &gp_ucp.minor, &release);
    if (1000 * gp_ucp.major + gp_ucp.minor < GP_OLDEST_UCX)
        return gp_fail(GP_REASON_UCX_TOO_OLD, "UCX is %u.%u.%u", gp_ucp.major, gp_ucp.minor,
                       release);
    return GP_REASON_NONE;
}

/* UCX accepts a key that it does not know, so each is given only to the versions that have it. */
static ucs_status_t configure(ucp_config_t *config, const char *port)
{
    const struct {
        unsigned since;
        const char *key, *value;
    } settings[] = {
        {0, "NET_DEVICES", port},
        {0, "TLS", "ib,cuda_copy"},      /* the second exports DMA-BUFs */
        {0, "WARN_INVALID_CONFIG", "n"}, /* it would warn on the program's standard output */
        {0, "PROTO_ENABLE", "y"},        /* or a request has no evidence to give */
        {0, "ZCOPY_THRESH", "0"},
        /* Its cache learns of cudaFree through hooks that miss a static runtime; gpupath's asks. */
        {0, "RCACHE_ENABLE", "n"},
        /* With rendezvous on, error handling asks of a NIC what EFA, for one, cannot do. */
        {0, "RNDV_THRESH", "inf"},
        /* One queue pair uses one port of a bond, and cannot fill the fastest links. */
        {getenv("UCX_MAX_RMA_RAILS") || getenv("GPUPATH_UCX_MAX_RMA_RAILS") ? UINT_MAX : 0,
         "MAX_RMA_RAILS", "2"},
        /* Data Direct reaches one GPU only, and CUDA's flush does not order its writes. */
        {1020, "IB_DIRECT_NIC", "n"},
        {1021, "PROTO_EMULATION_ENABLE", "n"},
    };
    ucs_status_t status = UCS_OK;
    for (size_t i = 0; i < GP_COUNT(settings) && status == UCS_OK; i++)
        if (1000 * gp_ucp.major + gp_ucp.minor >= settings[i].since)
            status = gp_ucp.config_modify(config, settings[i].key, settings[i].value);
    return status;
}

gp_reason_t gp_ucx_open(const char *port, int ranks, ucp_context_h *context)
{
    const ucp_params_t wanted = {
        .field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_ESTIMATED_NUM_EPS,
        .features = UCP_FEATURE_RMA,
        .estimated_num_eps = (size_t)ranks}; /* in a large job it then prefers DC to RC */
    ucp_context_attr_t found = {.field_mask = UCP_ATTR_FIELD_MEMORY_TYPES};
    ucp_config_t *config;
    gp_reason_t reason = load();
    if (reason)
        return reason;
    ucs_status_t status = gp_ucp.config_read("GPUPATH", NULL, &config);
    if (status == UCS_OK) {
        status = configure(config, port);
        if (status == UCS_OK)
            status = gp_ucp.init_version(gp_ucp.major, gp_ucp.minor, &wanted, config, context);
        gp_ucp.config_release(config);
    }
    if (status != UCS_OK)
        return gp_fail(GP_REASON_NIC_UNUSABLE, "ucp_init: %s", gp_ucp.status_string(status));
    /* Without this, UCX would take device addresses for the host's, and the CPU would touch them.
     */
    if (gp_ucp.context_query(*context, &found) == UCS_OK &&
        found.memory_types & UCS_BIT(UCS_MEMORY_TYPE_CUDA))
        return GP_REASON_NONE;
    gp_ucp.cleanup(*context);
    return gp_fail(GP_REASON_UCX_WITHOUT_CUDA, "UCX %u.%u does not know CUDA memory", gp_ucp.major,
                   gp_ucp.minor);
}

bool gp_ucx_may_enter(gp_context_t *context)
{
    unsigned flags;
    if (!gp_ucx_enter(context, &flags))
        return true;
    gp_context_leave();
    if (flags & GP_SYNC_MEMOPS)
        return true;
    /* A thread of gpupath's cannot tell whether a kernel is waiting for this message. */
    return !(gp_thread_is_own() && gp_cu.context_set_flags) &&
           gp_context_await_idle(context, 100 * GP_MILLISECOND) != GP_NO;
}

bool gp_ucx_enter(const gp_context_t *context, unsigned *flags)
{
    if (gp_context_enter(context) != CUDA_SUCCESS)
        return false;
    *flags = 0;
    gp_cu.context_flags(flags);
    return true;
}

void gp_ucx_leave(unsigned flags)
{
    unsigned now;
    if (gp_cu.context_set_flags && gp_cu.context_flags(&now) == CUDA_SUCCESS && flags & ~now)
        gp_cu.context_set_flags(flags | now);
    gp_context_leave();
}
