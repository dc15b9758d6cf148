/* The words that every layer shares. Receipts store these numbers: append, never renumber. */
#ifndef GP_BASE_TERMS_H
#define GP_BASE_TERMS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The paths that have a transport, fastest first: its constant, its number in receipts, its name,
 * and the nanoseconds that it takes to start one message. */
#define GP_TRANSPORT_PATHS(X)        \
    X(GP_PATH_PEER, 3, "peer", 2000) \
    X(GP_PATH_GDR, 4, "gdr", 5000)   \
    X(GP_PATH_STAGED, 2, "staged", 15000)

#define GP_PATH_NUMBER(path, number, name, start_ns) path = (number),
#define GP_PATH_PLACE(path, number, name, start_ns)  path##_PLACE,
typedef enum gp_path {
    GP_PATH_NONE, /* as a preference: let the planner choose */
    GP_PATH_HOST,
    GP_TRANSPORT_PATHS(GP_PATH_NUMBER)
} gp_path_t;
enum { GP_TRANSPORT_PATHS(GP_PATH_PLACE) GP_TRANSPORT_COUNT };
#define GP_PATH_COUNT (GP_PATH_HOST + 1 + GP_TRANSPORT_COUNT)
#undef GP_PATH_NUMBER
#undef GP_PATH_PLACE

/* Those paths in that order, and then the host path. */
extern const gp_path_t gp_paths[GP_TRANSPORT_COUNT + 1];

typedef enum gp_memory {
    GP_MEMORY_UNKNOWN,
    GP_MEMORY_PAGEABLE,
    GP_MEMORY_PINNED,
    GP_MEMORY_DEVICE,
    GP_MEMORY_POOL,
    GP_MEMORY_VMM, /* and any other device memory that IPC cannot export */
    GP_MEMORY_MANAGED
} gp_memory_t;

/* From SAME_GPU to SYS these are ordered by distance, and named as nvidia-smi names them. */
typedef enum gp_link_class {
    GP_LINK_UNKNOWN,
    GP_LINK_SAME_GPU,
    GP_LINK_NVLINK,
    GP_LINK_PIX,
    GP_LINK_PXB,
    GP_LINK_PHB,
    GP_LINK_NODE,
    GP_LINK_SYS,
    GP_LINK_SHM, /* the shared pinned ring */
    GP_LINK_MPI, /* whatever the site's MPI uses */
    GP_LINK_NIC  /* an RDMA NIC of this rank's */
} gp_link_class_t;

typedef struct gp_link {
    uint8_t class_; /* gp_link_class_t */
    uint8_t number; /* in its name: NV4 is four NVLinks, and NIC1 is as `gpupath topo` has it */
} gp_link_t;

typedef enum gp_answer { GP_UNKNOWN, GP_NO, GP_YES } gp_answer_t;

typedef struct gp_word {
    char text[24];
} gp_word_t;

static inline bool gp_memory_on_gpu(gp_memory_t memory)
{
    return memory >= GP_MEMORY_DEVICE;
}

/* `names[value]`, or NULL past its end. */
const char *gp_name_in(const char *const *names, size_t count, unsigned value);
/* The reverse; -1 if it is not there. */
int gp_name_find(const char *const *names, size_t count, const char *name);

/* NULL for what is unknown. */
const char *gp_path_name(unsigned path);
const char *gp_memory_name(unsigned memory);
/* 0 for a path that has no transport. */
double gp_path_start_ns(unsigned path);
/* "NV4", "PIX" and so on; empty for what is unknown. */
gp_word_t gp_link_name(gp_link_t link);
/* NV# and the PCIe classes; unknown for anything else. */
gp_link_t gp_link_parse(const char *name);
/* With a unit, K, M, G and T are powers of 1024, and may be followed by "B" or "iB". */
bool gp_number_parse(const char *text, bool with_unit, uint64_t *value);
/* "64 MiB", "1.5 KiB", "8 B". */
gp_word_t gp_size_name(uint64_t bytes);
/* "12.3 s", "4.5 ms", "80 us". */
gp_word_t gp_time_name(uint64_t ns);

#endif
