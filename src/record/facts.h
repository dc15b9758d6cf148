/* What a rank's receipts refer to: its machine, its devices, and the names in its program. */
#ifndef GP_RECORD_FACTS_H
#define GP_RECORD_FACTS_H

#include "base/map.h"
#include "record/format.h"

/* Append only. Each says what `key`, `a`, `b` and `text` hold. */
typedef enum gp_fact_kind {
    GP_FACT_MACHINE = 1, /* -, -, -, as `topo --hwloc-xml` */
    GP_FACT_GPU,         /* number, hash of its UUID, whether MPS is on, the CPUs allowed then */
    GP_FACT_NIC,         /* number, the GPU that it was chosen for, -, device */
    GP_FACT_SITE,        /* number, address in its file, region << 8 | call, "STAMP PATH" */
    GP_FACT_COMM,        /* id, -, -, name */
    GP_FACT_REGION,      /* number, -, -, name */
    GP_FACT_NVLINK,      /* GPU, KiB sent and KiB received by NVML's counters, - */
    GP_FACT_THREAD,      /* number, the kernel's id for it, -, name */
    GP_FACT_EVIDENCE,    /* number, -, -, what was seen of a message that MPI moved */
    GP_FACT_IDENTITY     /* number, -, -, "NAME=VALUE" of the program, its MPI or its job */
} gp_fact_kind_t;

/* A site with this stamp has a line of a script in place of an address. */
#define GP_STAMP_OF_SCRIPT "script"

/* In a block of facts they follow one another from the second slot on. */
typedef struct gp_fact {
    uint32_t bytes; /* of all this, in multiples of 8; written last, and 0 ends the block */
    uint32_t kind;
    uint64_t key, a, b;
    char text[];
} gp_fact_t;

/* Zeroed, it is empty. */
typedef struct gp_facts {
    gp_fact_t **all; /* in the order written */
    size_t count;
    gp_map_t latest;
} gp_facts_t;

/* Copies it; its `bytes` is worked out. */
const gp_fact_t *gp_facts_add(gp_facts_t *facts, const gp_fact_t *fact, const char *text);
/* The last with that key, or NULL. */
const gp_fact_t *gp_facts_find(const gp_facts_t *facts, gp_fact_kind_t kind, uint64_t key);
/* Its text, or "". */
const char *gp_facts_text(const gp_facts_t *facts, gp_fact_kind_t kind, uint64_t key);
/* The device, such as "mlx5_0", that a link names; "" if there is none. */
const char *gp_facts_nic(const gp_facts_t *facts, gp_link_t link);
void gp_facts_clear(gp_facts_t *facts);

typedef struct gp_place_text {
    char text[96];
} gp_place_text_t;

bool gp_site_is_in_script(const gp_fact_t *site);
/* A site's file; "" if it is unknown. */
const char *gp_site_path(const gp_fact_t *site);
/* "app+0x1a2b", which addr2line reads, or "app.py:12"; empty for NULL. */
gp_place_text_t gp_site_address(const gp_fact_t *site);

#endif
