#include "base/settings.h"

#include "base/status.h"
#include "base/terms.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

typedef struct choice {
    const char *word;
    uint64_t value;
} choice_t;

typedef struct setting {
    const char *name;
    size_t offset;
    enum { TEXT, CHOICE, NUMBER, SIZE } type;
    const char *initial, *help;
    const choice_t *choices;
    uint64_t least, most;
} setting_t;

#define PATH_CHOICE(path, number, name, start_ns) {name, path},
static const choice_t paths[] = {{"auto", GP_PATH_NONE}, GP_TRANSPORT_PATHS(PATH_CHOICE){0}};
static const choice_t movers[] = {
    {"auto", GP_MOVE_AUTO}, {"gpupath", GP_MOVE_BY_GPUPATH}, {"mpi", GP_MOVE_BY_MPI}, {0}};
static const choice_t reaches[] = {
    {"auto", GP_LINK_UNKNOWN}, {"NVL", GP_LINK_NVLINK}, {"PIX", GP_LINK_PIX}, {"PXB", GP_LINK_PXB},
    {"PHB", GP_LINK_PHB},      {"NODE", GP_LINK_NODE},  {"SYS", GP_LINK_SYS}, {0}};
static const choice_t bindings[] = {{"off", GP_BIND_OFF},
                                    {"on", GP_BIND_FIRST},
                                    {"by-rank", GP_BIND_BY_RANK},
                                    {"0", GP_BIND_OFF},
                                    {"1", GP_BIND_FIRST},
                                    {GP_BIND_DONE, GP_BIND_OFF},
                                    {0}};
static const choice_t modes[] = {{"auto", GP_PROGRESS_AUTO}, {"thread", GP_PROGRESS_THREAD}, {0}};
static const choice_t answers[] = {{"auto", GP_UNKNOWN}, {"on", GP_YES}, {"off", GP_NO}, {0}};
static const choice_t automatic[] = {{"auto", UINT64_MAX}, {0}};
static const choice_t switches[] = {{"on", 1}, {"off", 0}, {"1", 1}, {"0", 0}, {0}};

#define SETTING(variable, field, kind) \
    .name = "GPUPATH_" variable, .offset = offsetof(gp_settings_t, field), .type = (kind)

static const setting_t table[] = {
    {SETTING("OUT", out, TEXT), .initial = "gpupath-receipts",
     .help = "Folder for receipts. Empty: write none."},
    {SETTING("MOVER", mover, CHOICE), .initial = "auto", .choices = movers,
     .help = "Who moves messages. With mpi, gpupath only watches. auto chooses for each message."},
    {SETTING("PATH", path, CHOICE), .initial = "auto", .choices = paths,
     .help = "Path to prefer wherever it is possible."},
    {SETTING("BIND", bind, CHOICE), .initial = "off", .choices = bindings,
     .help = "Give each rank a GPU, and the cores, memory and NIC nearest to it. A rank that has "
             "been bound has the value done."},
    {SETTING("SUMMARY", summary, CHOICE), .initial = "on", .choices = switches,
     .help = "Summary on standard error at MPI_Finalize."},
    {SETTING("RECEIPT_LIMIT", receipt_limit, SIZE), .initial = "auto", .choices = automatic,
     .most = UINT64_C(1) << 50,
     .help = "Room for single receipts on each rank, 96 bytes each. Totals stay exact beyond it. "
             "Auto: 384M, or less so that the job's take at most 8 GiB."},
    {SETTING("PEER_REACH", peer_reach, CHOICE), .initial = "auto", .choices = reaches,
     .help = "Farthest link that peer copy crosses unasked."},
    {SETTING("GDR_REACH", gdr_reach, CHOICE), .initial = "auto", .choices = reaches,
     .help = "Farthest that a NIC may be from its GPU for GPUDirect RDMA. NVL rules it out."},
    {SETTING("EAGER", eager, SIZE), .initial = "16K", .most = GP_EAGER_MAX,
     .help = "Largest device message that is sent without waiting for its receive."},
    {SETTING("LEARN", learn, CHOICE), .initial = "on", .choices = switches,
     .help = "Choose paths by their measured cost. Off: by topology and size alone."},
    {SETTING("BATCH", batch, SIZE), .initial = "1M", .most = 64 << 20,
     .help = "Largest copy between two GPUs that a kernel makes. 0: no kernel touches another "
             "rank's memory."},
    {SETTING("CHUNK", chunk, SIZE), .initial = "4M", .least = 256, .most = 1 << 30,
     .help = "Largest piece in the staging pipeline."},
    {SETTING("RING", ring, SIZE), .initial = "48M", .least = UINT64_C(2) * GP_RING_UNIT,
     .most = UINT64_C(4) << 30,
     .help = "Pinned memory for staged sends; as much again for receives from other nodes."},
    {SETTING("SCRATCH", scratch, SIZE), .initial = "512M", .most = UINT64_C(1) << 40,
     .help = "Most device memory to hold for packed messages and partial reductions."},
    {SETTING("COLLECTIVE_MIN", collective_min, SIZE), .initial = "128K", .least = 1,
     .most = UINT64_C(1) << 50,
     .help = "Smallest vector or block that a collective moves as messages between GPUs. Smaller "
             "ones go by one kernel, or through the host. Rank 0's value holds."},
    {SETTING("PASS_THROUGH", pass_through, CHOICE), .initial = "auto", .choices = answers,
     .help = "Whether one-sided and partitioned calls may give device memory to the MPI below."},
    {SETTING("MAP_ENTRIES", map_entries, NUMBER), .initial = "256", .most = 1 << 20,
     .help = "Most idle mappings of other ranks' allocations to keep."},
    {SETTING("MAP_BYTES", map_bytes, SIZE), .initial = "16T", .most = UINT64_C(1) << 50,
     .help = "Most device memory that those idle mappings may cover."},
    {SETTING("REGISTER_ENTRIES", register_entries, NUMBER), .initial = "256", .most = 1 << 20,
     .help = "Most idle registrations of GPU memory with NICs to keep."},
    {SETTING("REGISTER_BYTES", register_bytes, SIZE), .initial = "16T", .most = UINT64_C(1) << 50,
     .help = "Most device memory that those idle registrations may cover."},
    {SETTING("PEER_CHECK", peer_check, CHOICE), .initial = "auto", .choices = answers,
     .help = "Test each direct path with known bytes before trusting it. Auto: between two GPUs."},
    {SETTING("PEER_TIMEOUT", peer_timeout, NUMBER), .initial = "10", .least = 1, .most = 86400,
     .help = "Seconds after which that test has failed, and any other peer copy is reported."},
    {SETTING("GDR_TIMEOUT", gdr_timeout, NUMBER), .initial = "10", .least = 1, .most = 86400,
     .help =
         "Seconds, with both ranks in MPI, after which an RDMA read that has not ended is staged."},
    {SETTING("PROGRESS", progress, CHOICE), .initial = "auto", .choices = modes,
     .help = "What advances transfers while the program is in other MPI calls."},
    {SETTING("SYNC", sync, CHOICE), .initial = "off", .choices = switches,
     .help = "Wait for the GPU before each call that takes a buffer. Slow: for finding races."},
    {SETTING("INIT_TIMEOUT", init_timeout, NUMBER), .initial = "60", .least = 1, .most = 86400,
     .help = "Seconds that MPI_Init waits for every rank to have loaded gpupath."},
    {SETTING("NODE", node, TEXT), .initial = "",
     .help = "Name of this node. Ranks that give different names share no memory."},
    {SETTING("SYSROOT", sysroot, TEXT), .initial = "",
     .help =
         "Folder with the sys, proc and dev that doctor checks, and that NIC ports are read from."},
};

static void describe_values(const setting_t *s, char *text, size_t room)
{
    size_t used = 0;
    snprintf(text, room, "text");
    if (s->type == NUMBER)
        snprintf(text, room, "%" PRIu64 " to %" PRIu64, s->least, s->most);
    if (s->type == SIZE)
        used = (size_t)snprintf(text, room, "%s to %s", gp_size_name(s->least).text,
                                gp_size_name(s->most).text);
    for (const choice_t *c = s->choices; c && c->word && used < room; c++)
        used += (size_t)snprintf(text + used, room - used, "%s%s", used ? ", " : "", c->word);
}

static bool parse(const setting_t *s, const char *text, uint64_t *value)
{
    for (const choice_t *c = s->choices; c && c->word; c++) {
        if (strcasecmp(text, c->word) == 0) {
            *value = c->value;
            return true;
        }
    }
    return s->type != CHOICE && gp_number_parse(text, s->type == SIZE, value) &&
           *value >= s->least && *value <= s->most;
}

gpupath_status_t gp_settings_load(gp_settings_t *settings)
{
    gp_settings_t loaded = {0};
    for (const setting_t *s = table; s < table + GP_COUNT(table); s++) {
        const char *text = getenv(s->name);
        void *field = (char *)&loaded + s->offset;
        if (!text || (!*text && s->type != TEXT))
            text = s->initial;
        if (s->type == TEXT) {
            *(const char **)field = text;
        } else if (!parse(s, text, field)) {
            char values[96];
            describe_values(s, values, sizeof values);
            return gp_fail(GPUPATH_ERR_INVALID, "%s is \"%s\"; it takes %s", s->name, text, values);
        }
    }
    *settings = loaded;
    return GPUPATH_OK;
}

/* Single stays take a third as much again, and blocks have headers and are whole pages. */
uint64_t gp_settings_receipt_limit(const gp_settings_t *settings, int ranks)
{
    const uint64_t of_rank = 384 << 20, of_job = UINT64_C(5) << 30;
    return settings->receipt_limit == UINT64_MAX ? gp_min(of_rank, of_job / (uint64_t)ranks)
                                                 : settings->receipt_limit;
}

const char *gp_settings_sysroot(void)
{
    const char *folder = getenv("GPUPATH_SYSROOT");
    return folder ? folder : "";
}

void gp_settings_warn_unknown(void)
{
    for (char **entry = environ; *entry; entry++) {
        size_t length = strcspn(*entry, "=");
        bool known = strncmp(*entry, "GPUPATH_", strlen("GPUPATH_")) != 0 ||
                     strncmp(*entry, "GPUPATH_UCX_", strlen("GPUPATH_UCX_")) == 0;
        for (size_t i = 0; i < GP_COUNT(table) && !known; i++)
            known = strlen(table[i].name) == length && !strncmp(*entry, table[i].name, length);
        if (!known)
            gp_log("%.*s is not a setting, and is ignored; `gpupath settings` lists them",
                   (int)length, *entry);
    }
}

void gp_settings_describe(FILE *to)
{
    fputs("| Variable | Default | Values | Meaning |\n|---|---|---|---|\n", to);
    for (const setting_t *s = table; s < table + GP_COUNT(table); s++) {
        char values[96];
        describe_values(s, values, sizeof values);
        fprintf(to, "| `%s` | %s | %s | %s |\n", s->name, s->initial, values, s->help);
    }
}
