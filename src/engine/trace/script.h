/* The line of a Python script that is calling MPI. Thread-safe; call without the lock. */
#ifndef GP_ENGINE_TRACE_SCRIPT_H
#define GP_ENGINE_TRACE_SCRIPT_H

typedef struct gp_script_line {
    const char *file;
    int number;
} gp_script_line_t;

/* For a call that came from mpi4py at `address`: a caller that stands for the script's line, or
 * `address` itself if the interpreter cannot be asked. */
const void *gp_script_caller(const void *address);
/* NULL unless the caller is such a one. */
const gp_script_line_t *gp_script_line_of(const void *caller);

#endif
