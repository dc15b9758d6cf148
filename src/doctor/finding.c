/* Wording a check's finding. */
#include "base/safe_text.h"
#include "doctor/checks.h"

#include <stdarg.h>
#include <string.h>

__attribute__((format(printf, 4, 0))) static void
add(char *text, size_t room, const char *separator, const char *format, va_list args)
{
    gp_text_append(text, room, "%s", *text ? separator : "");
    size_t used = strlen(text);
    vsnprintf(text + used, room - used, format, args);
    gp_text_make_printable(text);
}

void gp_report(gp_finding_t *finding, gp_verdict_t verdict, const char *fix, const char *format,
               ...)
{
    va_list args;
    va_start(args, format);
    add(finding->detail, sizeof finding->detail, "; ", format, args);
    va_end(args);
    if (verdict > finding->verdict) {
        finding->verdict = verdict;
        snprintf(finding->fix, sizeof finding->fix, "%s", fix ? fix : "");
    }
}

void gp_report_well(gp_finding_t *finding, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (!*finding->detail)
        add(finding->detail, sizeof finding->detail, "", format, args);
    va_end(args);
}

void gp_names_add(gp_names_t *names, const char *format, ...)
{
    enum { MOST_NAMED = 4 };
    va_list args;
    va_start(args, format);
    if (++names->count <= MOST_NAMED) {
        add(names->text, sizeof names->text - 16, ", ", format, args);
    } else {
        char *more = strstr(names->text, " and ");
        *(more ? more : names->text + strlen(names->text)) = '\0';
        gp_text_append(names->text, sizeof names->text, " and %d more", names->count - MOST_NAMED);
    }
    va_end(args);
}
