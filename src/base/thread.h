/* gpupath's own threads. They take no signal of the program's. */
#ifndef GP_BASE_THREAD_H
#define GP_BASE_THREAD_H

#include <gpupath.h>
#include <pthread.h>
#include <stdbool.h>

/* `name` is what debuggers and `top` show, of at most 15 characters. It returns once the thread
 * runs. Tools are safest if the caller is a thread of the program's, inside an MPI call. */
gpupath_status_t gp_thread_start(pthread_t *started, void (*run)(void), const char *name);
/* Whether the caller is one of them, and so runs beside whatever the program does. */
bool gp_thread_is_own(void);

#endif
