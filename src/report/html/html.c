/* A page is its files, with the data as JSON inside. The script makes text nodes of every name, and
 * never markup. */
#include "report/html/html.h"

#include "report/html/files.h"
#include "report/html/parts.h"

#include <stdlib.h>
#include <string.h>

/* In JSON a "<" can only be inside a string, where its escape cannot end the element. */
static int print_escaped(const char *text, size_t bytes, void *unused)
{
    (void)unused;
    for (size_t i = 0; i < bytes; i++)
        if (text[i] == '<')
            fputs_unlocked("\\u003c", stdout);
        else
            putchar_unlocked(text[i]);
    return 0;
}

/* The frame has four gaps, each marked "@@". */
static void print_page(const char *body, const json_t *data, const char *script)
{
    const char *fillings[] = {gp_page_style, body, NULL, script}, *at = gp_page_frame;
    for (size_t i = 0; i < GP_COUNT(fillings); i++) {
        const char *gap = strstr(at, "@@");
        fwrite(at, 1, (size_t)(gap - at), stdout);
        if (fillings[i])
            fputs(fillings[i], stdout);
        else
            json_dump_callback(data, print_escaped, NULL, JSON_COMPACT | JSON_REAL_PRECISION(13));
        at = gap + strlen("@@");
    }
    fputs(at, stdout);
}

static void drop(json_t *json, const char *const *keys)
{
    for (; *keys; keys++)
        json_object_del(json, *keys);
}

/* The page adds these tables up itself, for whatever is selected. */
static json_t *overview_of(const gp_survey_t *survey)
{
    enum { MOST_PENDING = 4000 };
    json_t *pending = json_object_get(survey->json, "pending");
    while (json_array_size(pending) > MOST_PENDING)
        json_array_remove(pending, json_array_size(pending) - 1);
    drop(survey->json,
         (const char *const[]){"links", "sizes", "sites", "regions", "calls", "matrix", NULL});
    return survey->json;
}

void gp_report_html(gp_report_t *report)
{
    gp_page_t page = {.report = report,
                      .survey = gp_survey_read(report),
                      .named = gp_alloc((size_t)report->run.files[0].header.ranks)};
    for (size_t i = 0; i < page.survey.finding_count; i++) {
        const gp_finding_t *finding = &page.survey.findings[i];
        page.named[finding->culprit ? finding->culprit->rank : finding->worst->rank] = true;
    }
    page.data = json_pack("{sO}", "report", overview_of(&page.survey));
    gp_page_add_totals(&page);
    gp_page_add_transfers(&page);
    gp_page_add_waits(&page);
    gp_page_add_timeline(&page, json_is_false(json_object_get(page.data, "has_all_transfers")) ||
                                    json_is_false(json_object_get(page.data, "has_all_waits")));
    gp_page_add_drawings(&page);
    json_object_set_new(page.data, "sites", gp_glossary_close(&page.sites));
    json_object_set_new(page.data, "ways", gp_glossary_close(&page.ways));
    if (!report->status)
        print_page(gp_page_report_body, page.data, gp_page_report_script);
    json_decref(page.data);
    free(page.named);
    gp_survey_close(&page.survey);
}

void gp_diff_html(gp_report_t runs[2], json_t *changes, size_t change_count)
{
    json_t *data =
        json_pack("{so sI}", "changes", changes, "change_count", (json_int_t)change_count);
    for (int i = 0; i < 2; i++) {
        gp_survey_t survey = gp_survey_read(&runs[i]);
        drop(survey.json, (const char *const[]){"pending", "by_rank", "nodes", "counters", "links",
                                                "sizes", "matrix", NULL});
        json_object_set(data, i ? "b" : "a", survey.json);
        gp_survey_close(&survey);
    }
    if (!runs[0].status && !runs[1].status)
        print_page(gp_page_diff_body, data, gp_page_diff_script);
    json_decref(data);
}
