/* The program and the shared libraries that are loaded, and what they import. Thread-safe.
 *
 * This reads their tables itself. Asking through dlopen would run the constructors of libraries
 * whose turn has not come, which tools do not survive. */
#ifndef GP_LOADER_OBJECTS_H
#define GP_LOADER_OBJECTS_H

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct gp_object {
    const char *path; /* empty for the program itself */
    uintptr_t from, bytes;
    uintptr_t bias; /* added to the addresses in its file */
    const ElfW(Dyn) * dynamic;
    uintptr_t locked_from, locked_to; /* what the dynamic linker has made read-only */
} gp_object_t;

static inline bool gp_object_holds(const gp_object_t *object, const void *address)
{
    return (uintptr_t)address - object->from < object->bytes;
}

/* False for an address in none, such as generated code's. */
bool gp_object_at(const void *address, gp_object_t *object);
/* Whether it defines the name itself, and not through a library that it depends on. */
bool gp_object_defines(const gp_object_t *object, const char *name);
/* It runs under a lock of the dynamic linker's, so it may not call dlopen or dlsym. */
typedef bool gp_object_test_t(const gp_object_t *object, const void *argument);
/* The first that passes, in the order of loading: from the start, or past the one that holds
 * `after`. */
bool gp_object_find(gp_object_test_t *test, const void *argument, const void *after,
                    gp_object_t *object);
bool gp_object_defining(const char *name, const void *after, gp_object_t *object);
const char *gp_object_soname(const gp_object_t *object);

/* Given a name that an object refers to and what it is bound to, returns what it is to be bound to.
 * `weak` is for a name that the object can do without. */
typedef void *gp_rebind_t(const char *name, bool weak, void *bound, void *argument);
void gp_object_rebind(const gp_object_t *object, gp_rebind_t *rebind, void *argument);

#endif
