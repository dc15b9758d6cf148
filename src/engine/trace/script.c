/* Python's functions are looked for at run time, and none of its structures is read. */
#include "engine/trace/script.h"

#include "base/map.h"
#include "base/status.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <sys/types.h>

/* clang-format off */
#define FUNCTIONS(X)                                                        \
    X(int, Py_IsInitialized, (void))                                        \
    X(void, Py_IncRef, (void *object))                                      \
    X(void, Py_DecRef, (void *object))                                      \
    X(void *, PyGILState_GetThisThreadState, (void))                        \
    X(void *, PyInterpreterState_Main, (void))                              \
    X(void *, PyInterpreterState_ThreadHead, (void *interpreter))           \
    X(void *, PyThreadState_Next, (void *thread))                           \
    X(int, PyGILState_Ensure, (void))                                       \
    X(void, PyGILState_Release, (int state))                                \
    X(void *, PyErr_Occurred, (void))                                       \
    X(void, PyErr_Clear, (void))                                            \
    X(void *, PyEval_GetFrame, (void))                                      \
    X(void *, PyFrame_GetCode, (void *frame))                               \
    X(int, PyFrame_GetLineNumber, (void *frame))                            \
    X(void *, PyObject_GetAttrString, (void *object, const char *name))     \
    X(const char *, PyUnicode_AsUTF8AndSize, (void *text, ssize_t *bytes))
/* clang-format on */

static struct {
#define DECLARE(result, name, parameters) result(*name) parameters; /* NOLINT */
    const void *none;
    FUNCTIONS(DECLARE)
} python;

/* No address in a process has this bit. */
#define IS_A_LINE (UINT64_C(1) << 63)

enum { MOST_LINES = 1 << 16 };

static bool found;
static gp_map_t lines; /* by code object and number; only a lone thread uses it */

static void find_functions(void)
{
    found = (python.none = dlsym(RTLD_DEFAULT, "_Py_NoneStruct"));
#define FIND(result, name, parameters) \
    found &= !!(*(void **)&python.name = dlsym(RTLD_DEFAULT, #name));
    FUNCTIONS(FIND)
}

/* The code object is kept alive, so that no other gets its address. */
static gp_script_line_t *describe(void *code, int number)
{
    void *name = python.PyObject_GetAttrString(code, "co_filename");
    const char *file = name ? python.PyUnicode_AsUTF8AndSize(name, NULL) : NULL;
    gp_script_line_t *line = gp_alloc(sizeof *line);
    *line = (gp_script_line_t){gp_text_copy(file ? file : "?"), number};
    if (!file)
        python.PyErr_Clear();
    python.Py_DecRef(name);
    python.Py_IncRef(code);
    return line;
}

static const gp_script_line_t *line_in(void *frame)
{
    void *code = python.PyFrame_GetCode(frame);
    const int number = python.PyFrame_GetLineNumber(frame);
    const gp_key_t key = gp_key((uintptr_t)code, (uint64_t)number);
    gp_script_line_t *line = gp_map_get(&lines, key);
    if (!line && lines.count < MOST_LINES)
        gp_map_put(&lines, key, line = describe(code, number));
    python.Py_DecRef(code);
    return line;
}

/* Some of mpi4py is itself written in Python. */
static const gp_script_line_t *programs_line(void)
{
    const gp_script_line_t *line = NULL;
    void *frame = python.PyErr_Occurred() ? NULL : python.PyEval_GetFrame();
    python.Py_IncRef(frame);
    while (frame && frame != python.none && (line = line_in(frame)) &&
           strstr(line->file, "/mpi4py/")) {
        void *outer = python.PyObject_GetAttrString(frame, "f_back");
        python.Py_DecRef(frame);
        frame = outer;
    }
    python.Py_DecRef(frame);
    return line;
}

/* mpi4py has let go of the GIL. Another thread could hold it for milliseconds, or until this very
 * call has been made. */
static bool is_only_thread(void)
{
    void *own = python.Py_IsInitialized() ? python.PyGILState_GetThisThreadState() : NULL;
    return own && python.PyInterpreterState_ThreadHead(python.PyInterpreterState_Main()) == own &&
           !python.PyThreadState_Next(own);
}

const void *gp_script_caller(const void *address)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_functions);
    if (!found || !is_only_thread())
        return address;
    const int state = python.PyGILState_Ensure();
    const gp_script_line_t *line = programs_line();
    python.PyGILState_Release(state);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return line ? (const void *)((uintptr_t)line | IS_A_LINE) : address;
}

const gp_script_line_t *gp_script_line_of(const void *caller)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return (uintptr_t)caller & IS_A_LINE ? (const void *)((uintptr_t)caller & ~IS_A_LINE) : NULL;
}
