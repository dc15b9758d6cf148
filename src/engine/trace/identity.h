/* What a run is: its program, its MPI, gpupath's settings, and the scheduler's job. */
#ifndef GP_ENGINE_TRACE_IDENTITY_H
#define GP_ENGINE_TRACE_IDENTITY_H

/* Each is empty if no scheduler gives it. */
typedef struct gp_job_id {
    char job[64], step[32];
} gp_job_id_t;

gp_job_id_t gp_job_id(void);
/* `pattern` with the job in place of %j, the step of %s, and % of %%. The run's name stands for
 * either if it is unknown. Free the result. */
char *gp_job_folder(const char *pattern, const gp_job_id_t *id, const char *run);
/* As facts in this rank's file. */
void gp_identity_write(const gp_job_id_t *id);

#endif
