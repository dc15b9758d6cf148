/* report --transfers. */
#include "plan/reason.h"
#include "report/forms/forms.h"
#include "report/gauge.h"
#include "report/transfers.h"

static const char *or_dash(const char *text)
{
    return text && *text ? text : "-";
}

static gp_word_t number_or_dash(double number, int decimals, bool known)
{
    gp_word_t word = {"-"};
    if (known)
        snprintf(word.text, sizeof word.text, "%.*f", decimals, number);
    return word;
}

#define COLUMNS "%4s %-10s %4s %-18s %6s %6s %11s %-8s %-6s %-8s %13s %11s %11s %9s %-13s %s"

static void print_text(const gp_entry_t *entry, void *unused)
{
    const gp_receipt_t *r = entry->receipt;
    const char *comm = gp_source_comm_name(entry->source, r->comm);
    const char *nic = gp_source_nic(entry->source, r->link);
    const char *place = gp_source_place(entry->source, r->site);
    bool ran = gp_receipt_delivered(r);
    (void)unused;
    printf(COLUMNS, number_or_dash(entry->source->rank, 0, true).text, or_dash(gp_op_name(r->op)),
           number_or_dash(r->peer, 0, r->peer >= 0).text,
           *comm ? comm : or_dash(gp_comm_word(r->comm).text),
           number_or_dash(r->tag, 0, r->tag >= 0).text,
           number_or_dash((double)entry->sequence, 0, entry->sequence >= 0).text,
           number_or_dash((double)r->bytes, 0, true).text, or_dash(gp_memory_name(r->memory)),
           or_dash(ran ? gp_path_name(r->path) : NULL),
           or_dash(ran ? gp_link_name(r->link).text : NULL),
           number_or_dash((double)r->start_ns / 1e3, 1, true).text,
           number_or_dash((double)r->wait_ns / 1e3, 1, ran && r->mover != GP_MOVER_MPI).text,
           number_or_dash((double)r->move_ns / 1e3, 1, ran).text,
           number_or_dash(gp_report_rate(r), 2, ran && r->bytes).text,
           or_dash(ran ? gp_timing_name(r->timing) : NULL),
           ran ? gp_reason_info(r->reason)->code : or_dash(gp_state_name(r->state)));
    if (ran && *nic)
        printf(", %s", nic);
    if (r->op == GP_OP_COLLECTIVE)
        printf(", %s", or_dash(gp_call_name(r->call)));
    if (r->error)
        printf(", CUDA error %u", r->error);
    printf("%s%s%s\n", r->state == GP_STATE_TRUNCATED ? ", truncated" : "", *place ? ", at " : "",
           place);
}

static void print_json(const gp_entry_t *entry, void *unused)
{
#define FIELD(key, numeric) GP_FIELD_##key,
    static const gp_field_t all[] = {GP_FIELDS(FIELD)};
    (void)unused;
    putchar('{');
    gp_entry_print_json(entry, all, GP_COUNT(all));
    puts("}");
}

/* With no entry, the heading. */
static void print_csv(const gp_entry_t *entry, void *unused)
{
    (void)unused;
    for (gp_field_t field = 0; field < GP_FIELD_COUNT; field++) {
        if (entry)
            gp_value_print_csv(gp_entry_value(entry, field));
        else
            fputs(gp_field_key(field), stdout);
        putchar_unlocked(field + 1 < GP_FIELD_COUNT ? ',' : '\n');
    }
}

void gp_report_listing(gp_report_t *report, gp_format_t format)
{
    if (format == GP_AS_TEXT) {
        gp_report_print_heading(report);
        printf(COLUMNS "\n", "Rank", "Op", "Peer", "Comm", "Tag", "Seq", "Bytes", "Memory", "Path",
               "Link", "Start us", "Wait us", "Move us", "GB/s", "Timing", "Why");
    } else { /* every line of the output is a row */
        gp_report_print_warnings(report, stderr, "gpupath: ");
    }
    if (format == GP_AS_CSV)
        print_csv(NULL, NULL);
    gp_report_entries(report, gp_gauge_beside_output("listing transfers"), true,
                      format == GP_AS_TEXT   ? print_text
                      : format == GP_AS_JSON ? print_json
                                             : print_csv,
                      NULL);
}
