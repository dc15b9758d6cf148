#include "faults.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_CALLS = 256, UNKNOWN_ERROR = 999 };

typedef struct call {
    const char *name;
    long count, first, last; /* calls from first to last fail */
    int error;
    long failures;
} call_t;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static call_t calls[MOST_CALLS];

static size_t base_length(const char *name)
{
    return strcspn(name, "_");
}

static void read_rule(call_t *call)
{
    size_t length = base_length(call->name);
    for (char *rule = getenv("GPUSIM_FAIL"); rule && *rule; rule += *rule == ',') {
        if (strcspn(rule, ":@,") == length && strncmp(rule, call->name, length) == 0) {
            rule += length;
            call->error = *rule == ':' ? (int)strtol(rule + 1, &rule, 10) : UNKNOWN_ERROR;
            call->first = *rule == '@' ? strtol(rule + 1, &rule, 10) : 0;
            call->last = call->first && *rule != '+' ? call->first : LONG_MAX;
            return;
        }
        rule += strcspn(rule, ",");
    }
}

static bool begins(const char *name, const char *start)
{
    return strncmp(name, start, strlen(start)) == 0;
}

/* "any" counts gpupath's own calls, but of those that it polls with, only the first few. */
static bool counts_as_any(const call_t *call, const void *caller)
{
    enum { FEW = 8 };
    static const char *const polls[] = {"cuEventQuery", "cuStreamQuery", "cuCtxGetId"};
    Dl_info info;
    for (size_t i = 0; i < sizeof polls / sizeof *polls; i++)
        if (begins(call->name, polls[i]) && call->count > FEW)
            return false;
    if (begins(call->name, "nvml") || begins(call->name, "ucp"))
        return !begins(call->name, "ucpWorkerProgress") && !begins(call->name, "ucpMemUnmap");
    return caller && dladdr(caller, &info) && strstr(info.dli_fname, "libgpupath");
}

static int count(call_t *entry, const char *name)
{
    if (!entry->name) {
        entry->name = name;
        read_rule(entry);
    }
    entry->count++;
    return entry->count >= entry->first && entry->count <= entry->last ? entry->error : 0;
}

int sim_fault_from(const char *call, const void *caller)
{
    static call_t any;
    pthread_mutex_lock(&mutex);
    call_t *entry = calls;
    while (entry->name && entry->name != call)
        if (++entry == calls + MOST_CALLS)
            abort();
    int error = count(entry, call);
    if ((!any.name || any.error) && counts_as_any(entry, caller) && count(&any, "any")) {
        fprintf(stderr, "simulated fault: %s\n", call);
        error = any.error;
    }
    entry->failures += error != 0;
    pthread_mutex_unlock(&mutex);
    return error;
}

int sim_fault(const char *call)
{
    return sim_fault_from(call, NULL);
}

void sim_delay(const char *name)
{
    int microseconds = sim_fault(name);
    if (microseconds)
        usleep((unsigned)microseconds);
}

static call_t sum_of(const char *call)
{
    call_t sum = {0};
    pthread_mutex_lock(&mutex);
    for (const call_t *entry = calls; entry < calls + MOST_CALLS && entry->name; entry++) {
        if (!*call || (base_length(entry->name) == strlen(call) && begins(entry->name, call))) {
            sum.count += entry->count;
            sum.failures += entry->failures;
        }
    }
    pthread_mutex_unlock(&mutex);
    return sum;
}

long gpusim_calls(const char *call)
{
    return sum_of(call).count;
}

long gpusim_failures(const char *call)
{
    return sum_of(call).failures;
}
