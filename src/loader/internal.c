#include "loader/internal.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

enum { MOST_CALLERS = 64 };

typedef enum kind { PROGRAM, COMPONENT, MPI_OR_ENGINE } kind_t;

/* Only ever appended to, so that readers need no lock. */
static struct {
    gp_object_t object;
    kind_t kind;
} callers[MOST_CALLERS];
static atomic_size_t caller_count;
static const gp_attachment_t *_Atomic opened; /* until then, MPI has made no call */

typedef struct binding {
    const gp_attachment_t *attachment;
    gp_call_id_t watched;
    bool changed; /* an import of that call */
} binding_t;

static void *to_mpi_itself(const char *name, bool weak, void *bound, void *argument)
{
    binding_t *binding = argument;
    gp_call_id_t id = *name == 'P' ? gp_call_id_of(name) : GP_CALL_IDS;
    void *own = id < GP_CALL_IDS ? binding->attachment->own[id] : NULL;
    (void)weak;
    binding->changed |= own && own != bound && id == binding->watched;
    return own ? own : bound;
}

void gp_internal_open(const gp_attachment_t *attachment)
{
    opened = attachment;
    gp_object_rebind(&attachment->mpi.object, to_mpi_itself,
                     &(binding_t){.attachment = attachment, .watched = GP_CALL_IDS});
}

/* Open MPI's components are files of their own, and ROMIO's sends and waits by PMPI_ names. */
static bool is_component(const gp_object_t *object, const void *unused)
{
    const char *file = basename(object->path);
    (void)unused;
    return strncmp(file, "mca_", strlen("mca_")) == 0 ||
           strncmp(file, "libmca_", strlen("libmca_")) == 0;
}

/* Returns whether any had yet to be bound for that call, and so may have made it by a tail call. */
__attribute__((noinline)) static bool bind_components(gp_call_id_t id)
{
    binding_t binding = {.attachment = opened, .watched = id};
    gp_object_t object;
    for (const void *after = NULL; gp_object_find(is_component, NULL, after, &object);) {
        void *held = dlopen(object.path, RTLD_LAZY | RTLD_NOLOAD); /* waits until it is relocated */
        after = object.dynamic;
        if (held) {
            gp_object_rebind(&object, to_mpi_itself, &binding);
            dlclose(held);
        }
    }
    return binding.changed;
}

__attribute__((noinline)) static kind_t meet(const void *caller)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    const gp_attachment_t *a = opened;
    gp_object_t object;
    if (!a || !gp_object_at(caller, &object))
        return PROGRAM;
    kind_t kind =
        gp_object_holds(&a->mpi.object, caller) || gp_object_holds(&a->engine_object, caller)
            ? MPI_OR_ENGINE
        : is_component(&object, NULL) ? COMPONENT
                                      : PROGRAM;
    if (kind == COMPONENT) { /* it stays loaded, or the program's code could take its addresses */
        dlopen(object.path, RTLD_LAZY | RTLD_NOLOAD);
        bind_components(GP_CALL_IDS);
    }
    pthread_mutex_lock(&mutex);
    if (caller_count < MOST_CALLERS) {
        callers[caller_count].object = object;
        callers[caller_count].kind = kind;
        caller_count++;
    }
    pthread_mutex_unlock(&mutex);
    return kind;
}

bool gp_is_internal(const void *caller, gp_call_id_t id)
{
    size_t count = atomic_load_explicit(&caller_count, memory_order_acquire), i = 0;
    while (i < count && !gp_object_holds(&callers[i].object, caller))
        i++;
    kind_t kind = i < count ? callers[i].kind : meet(caller);
    return kind == COMPONENT || (kind == MPI_OR_ENGINE && bind_components(id));
}
