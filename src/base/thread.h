/* gpupath's own threads. They take no signal of the program's. */
#ifndef GP_BASE_THREAD_H
#define GP_BASE_THREAD_H

#include <gpupath.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* `name` is what debuggers and `top` show, of at most 15 characters. */
gpupath_status_t gp_thread_start(pthread_t *started, void (*run)(void), const char *name);
/* Returns whether it had ended by that reading of gp_now, and so has been joined. */
bool gp_thread_join_by(pthread_t thread, uint64_t deadline);
/* Whether the caller is one of them, and so runs beside whatever the program does. */
bool gp_thread_is_own(void);

#endif
