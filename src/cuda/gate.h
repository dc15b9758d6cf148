/* Holding one of the program's streams while the host moves its messages.
 *
 * For each turn the stream packs what it sends, says that it has reached the
 * gate, waits for that to open, unpacks what has arrived, and says that it has passed. All of that
 * is queued beforehand, and each kernel reads from a label where its packed bytes are. So opening
 * the gate takes a few stores and no driver call. It has to: while the program frees memory or
 * first launches a kernel, the driver lets no new work run until every stream is idle, the held one
 * too. */
#ifndef GP_CUDA_GATE_H
#define GP_CUDA_GATE_H

#include "cuda/scratch.h"
#include "cuda/spread.h"

typedef enum gp_gate_word { GP_GATE_REACHED, GP_GATE_OPENED, GP_GATE_PASSED } gp_gate_word_t;

/* One stream at a time may use it. Zeroed but for its context, it has no room yet. */
typedef struct gp_gate {
    gp_context_t *context;
    struct gp_gate_words *words;
    CUdeviceptr words_on_gpu;
    struct gp_gate_room *room; /* the largest; turns that are queued may still use older ones */
    size_t room_bytes, messages, table_bytes;
    struct gp_gate_table *table;
} gp_gate_t;

/* One message's place in the pinned memory. */
typedef struct gp_parcel {
    /* A send's may be written while the turn before still has its receives' to read. */
    gp_label_t *label;
    char *data;
} gp_parcel_t;

/* How much room a message takes, and how much for its table. */
size_t gp_parcel_bytes(size_t bytes);
size_t gp_gate_table_bytes(const gp_spread_t *spread);
/* Nothing is freed, which would wait for the stream. Not thread-safe, since it may load kernels. */
CUresult gp_gate_reserve(gp_gate_t *gate, size_t messages, size_t room_bytes, size_t table_bytes);
gp_parcel_t gp_gate_parcel(const gp_gate_t *gate, size_t number, gp_direction_t direction,
                           size_t offset);
/* Once no stream uses it. */
void gp_gate_destroy(gp_gate_t *gate);

/* These queue work, and can block while the stream's queue is full: hold no lock that opening the
 * gate needs. The context must be current. With no layout, `spread` is one run from its base. A
 * send whose parcel has no label is packed into that parcel. */
CUresult gp_gate_queue_copy(const gp_gate_t *gate, CUstream stream, const gp_spread_t *spread,
                            size_t bytes, gp_direction_t direction, gp_parcel_t parcel);
CUresult gp_gate_queue_word(const gp_gate_t *gate, CUstream stream, gp_gate_word_t word,
                            uint32_t turn);

/* The host's side. Thread-safe. */
bool gp_gate_shows(const gp_gate_t *gate, gp_gate_word_t word, uint32_t turn);
void gp_gate_set(const gp_gate_t *gate, gp_gate_word_t word, uint32_t turn);

#endif
