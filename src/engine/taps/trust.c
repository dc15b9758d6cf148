#include "engine/taps/trust.h"

#include "cuda/driver.h"
#include "engine/core/mpi_compat.h"
#include "engine/taps/uct.h"
#include "loader/objects.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_ob1, has_ucx_with_cuda;
static int8_t (*look_up_memory)(const void *address, size_t bytes, void *answer);

/* Cray MPICH may lack the query. With this switch on, its MPI_Init fails unless it has CUDA. */
static bool is_cray_with_gpus(void)
{
    static char version[MPI_MAX_LIBRARY_VERSION_STRING];
    const char *enabled = getenv("MPICH_GPU_SUPPORT_ENABLED");
    int length;
    return enabled && strcmp(enabled, "1") == 0 &&
           PMPI_Get_library_version(version, &length) == MPI_SUCCESS &&
           strstr(version, "CRAY MPICH");
}

static void *loaded_symbol(const char *name)
{
    gp_object_t library;
    void *handle = gp_object_defining(name, NULL, &library)
                       ? dlmopen(LM_ID_BASE, library.path, RTLD_LAZY | RTLD_NOLOAD)
                       : NULL;
    return handle ? dlsym(handle, name) : NULL;
}

gp_trust_t gp_trust_mpi(bool any_thread)
{
    enum { UCX_FINDS_CONTEXTS = 1019 };
    int (*query)(void) = gp_mpi_symbol("MPIX_Query_cuda_support");
    const bool *switched_on = gp_mpi_symbol("opal_cuda_support"); /* 4.1's query ignores it */
    const gp_uct_census_t ucx = gp_uct_census();
    is_ob1 = gp_mpi_may_be_ob1();
    if (!gp_cu.loaded)
        return (gp_trust_t){false, "there is no CUDA driver"};
    if (!(query && query()) && !is_cray_with_gpus())
        return (gp_trust_t){false, "it does not say that it is CUDA-aware"};
    if (switched_on && !*switched_on)
        return (gp_trust_t){false, "it says that it is CUDA-aware, but opal_cuda_support is off"};
    if (ucx.unknown_release) {
        gp_trust_t trust = {.trusted = false};
        snprintf(trust.why, sizeof trust.why, "gpupath cannot see the transports of its UCX, %u.%u",
                 ucx.unknown_release / 1000, ucx.unknown_release % 1000);
        return trust;
    }
    if (ucx.any && !ucx.cuda)
        return (gp_trust_t){false,
                            "it says that it is CUDA-aware, but its UCX opened no CUDA transport"};
    has_ucx_with_cuda = ucx.any && !is_ob1;
    if (ucx.any)
        *(void **)&look_up_memory = loaded_symbol("ucs_memtype_cache_lookup");
    /* Any thread's call may advance a transfer, and these copy in that thread's CUDA context. */
    if (any_thread && (is_ob1 || (ucx.any && ucx.release < UCX_FINDS_CONTEXTS)))
        return (gp_trust_t){false, "the program may call it from threads that have no CUDA "
                                   "context, which ob1 and UCX before 1.19 need"};
    return ucx.any ? (gp_trust_t){true, "it is CUDA-aware, and its UCX opened a CUDA transport"}
                   : (gp_trust_t){true, "it is CUDA-aware, and does not use UCX"};
}

/* Older releases find no element for what they take to be the host's, and newer ones say so. With
 * any other answer UCX knows better, or asks the driver. */
bool gp_trust_memory(const void *address, size_t bytes)
{
    enum { NO_SUCH_ELEMENT = -12, HOST_MEMORY = 0 };
    struct {
        uint8_t type;
        uint64_t rest[15];
    } answer = {.type = HOST_MEMORY};
    if (!look_up_memory)
        return true;
    int8_t status = look_up_memory(address, bytes, &answer);
    return status ? status != NO_SUCH_ELEMENT : answer.type != HOST_MEMORY;
}

bool gp_mpi_sends_by_cuda_ucx(void)
{
    return has_ucx_with_cuda;
}

bool gp_trust_within_node(void)
{
    const char *btls = getenv("OMPI_MCA_btl");
    bool shares_no_memory = btls && *btls != '^' && !strstr(btls, "sm") && !strstr(btls, "vader");
    return !is_ob1 || shares_no_memory;
}

bool gp_trust_wildcards(void)
{
    return !is_ob1;
}

bool gp_trust_truncation(void)
{
    return !is_ob1;
}

/* At a lower priority than Open MPI's own CUDA component, UCC is given reductions on host copies.
 */
bool gp_trust_collectives(void)
{
    enum {
        PRIORITY_OF_COLL_CUDA = 78,
        UCC_MEMORY_TYPE_CUDA = 1,
        UCC_EE_CUDA_STREAM = 0,
        UCC_OK = 0
    };
    int (*has_memory)(int type), (*has_executor)(int type);
    if (!gp_open_mpi_setting("coll_ucc_enable") ||
        gp_open_mpi_setting("coll_ucc_priority") <= PRIORITY_OF_COLL_CUDA)
        return false;
    *(void **)&has_memory = loaded_symbol("ucc_mc_available");
    *(void **)&has_executor = loaded_symbol("ucc_ec_available");
    return has_memory && has_executor && has_memory(UCC_MEMORY_TYPE_CUDA) == UCC_OK &&
           has_executor(UCC_EE_CUDA_STREAM) == UCC_OK;
}
