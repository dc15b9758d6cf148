#include "base/safe_text.h"

#include "base/libc_iconv.h"
#include "base/status.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

void gp_text_make_printable(char *text)
{
    for (; *text; text++)
        if (*text < ' ' || *text > '~')
            *text = '?';
}

/* Controls, and the marks that break a line or change its direction. */
static bool is_harmful(wchar_t code)
{
    return code < ' ' || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069) || code > 0x10ffff;
}

void gp_text_make_safe(char *text)
{
    while (*text >= ' ' && *text <= '~')
        text++;
    if (!*text)
        return;
    iconv_t decoder = iconv_open("WCHAR_T", "UTF-8");
    if ((intptr_t)decoder == -1)
        gp_die("out of memory while reading a text");
    for (char *next, *end = text + strlen(text); text < end; text = next) {
        wchar_t code = 0;
        next = text;
        iconv(decoder, &next, &(size_t){gp_min((size_t)(end - text), 4)}, &(char *){(char *)&code},
              &(size_t){sizeof code});
        if (is_harmful(code)) {
            *text = '?';
            next = text + 1;
        }
    }
    iconv_close(decoder);
}
