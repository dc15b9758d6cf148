#include "base/child.h"

#include "base/clock.h"
#include "base/status.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* The child writes a byte when it is done; the pipe closes without one if it dies. */
static gpupath_status_t await(pid_t child, int done, unsigned seconds)
{
    struct pollfd event = {.fd = done, .events = POLLIN};
    uint64_t deadline = gp_now() + seconds * GP_SECOND;
    while (poll(&event, 1, 100) <= 0) {
        if (gp_now() > deadline) {
            kill(child, SIGKILL); /* and no waiting: it may be stuck in the kernel */
            return gp_fail(GPUPATH_ERR_SYSTEM, "it gave no answer in %u s", seconds);
        }
    }
    char byte;
    ssize_t got = read(done, &byte, 1);
    while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
    return got == 1 ? GPUPATH_OK : gp_fail(GPUPATH_ERR_SYSTEM, "it crashed");
}

gpupath_status_t gp_child_run(void (*work)(void *data), void *data, size_t bytes, unsigned seconds)
{
    int done[2];
    void *shared = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return gp_fail(GPUPATH_ERR_SYSTEM, "mmap: %s", strerror(errno));
    gpupath_status_t status;
    if (pipe2(done, O_CLOEXEC) != 0) {
        status = gp_fail(GPUPATH_ERR_SYSTEM, "pipe: %s", strerror(errno));
        goto unmap;
    }
    memcpy(shared, data, bytes);
    pid_t child = fork();
    if (child == 0) {
        dup2(STDERR_FILENO, STDOUT_FILENO); /* what a library prints is no part of our results */
        work(shared);
        _exit(write(done[1], "", 1) != 1);
    }
    int error = errno;
    close(done[1]);
    status = child > 0 ? await(child, done[0], seconds)
                       : gp_fail(GPUPATH_ERR_SYSTEM, "fork: %s", strerror(error));
    if (status == GPUPATH_OK)
        memcpy(data, shared, bytes);
    close(done[0]);
unmap:
    munmap(shared, bytes);
    return status;
}
