/* libFuzzer's entry: any bytes are refused as a receipt file, or give a report. */
#include "report/forms/forms.h"
#include "report/html/html.h"

#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count);

static void print_form(gp_report_t *report, size_t form)
{
    unsigned all = 0;
    gp_tables_parse("all", &all);
    if (form < 2)
        gp_report_tables(report, form ? all : 0, false, GP_AS_TEXT);
    else if (form == 2)
        gp_report_tables(report, 0, true, GP_AS_JSON);
    else if (form < 6)
        gp_report_listing(report, (gp_format_t)(form - 3));
    else if (form == 6)
        gp_report_html(report);
    else
        gp_report_perfetto(report);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count)
{
    char path[32];
    int fd = memfd_create("input", 0);
    if (fd < 0 || write(fd, bytes, count) != (ssize_t)count)
        abort();
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    gp_report_t report = {0};
    /* One form for each input, chosen by bytes from all over it, so that mutants try the others. */
    size_t form = count;
    for (size_t at = 0; at < count; at += 7)
        form += bytes[at];
    if (gp_report_open(&report, path, NULL) == GPUPATH_OK)
        print_form(&report, form % 8);
    gp_report_close(&report);
    close(fd);
    return 0;
}
