#include "topology/formats/text.h"

#include "base/libc_iconv.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { ESCAPE = 0x1b, END_OF_FILE = 0x1a, REPLACEMENT = 0xfffd };

const char *gp_line_start(const char *text, const char *at)
{
    while (at > text && at[-1] != '\n')
        at--;
    return at;
}

const char *gp_line_next(const char *at)
{
    at += strcspn(at, "\n");
    return at + (*at == '\n');
}

bool gp_text_begins(const char *text, const char *start)
{
    while (*start && *text == *start)
        text++, start++;
    return !*start;
}

/* What a byte-order mark declares; else UTF-8. */
static const char *encoding_of(const unsigned char *bytes, size_t count)
{
    if (count >= 4 && (!memcmp(bytes, "\xff\xfe\0\0", 4) || !memcmp(bytes, "\0\0\xfe\xff", 4)))
        return "UTF-32";
    if (count >= 2 && (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2)))
        return "UTF-16";
    return "UTF-8";
}

static char *put_code(char *out, unsigned code)
{
    bool space = code == 0xa0 || (code >= 0x2000 && code <= 0x200a) || code == 0x202f ||
                 code == 0x3000 || code == '\f' || code == '\v';
    bool invisible = code == 0xfeff || (code >= 0x200b && code <= 0x200f) || code == 0x2060 ||
                     code == 0xad || code == END_OF_FILE;
    if (space)
        *out++ = ' ';
    else if (code == 0x2028 || code == 0x2029)
        *out++ = '\n';
    else if (code >= 0x2010 && code <= 0x2014) /* a word processor's dashes and quotes */
        *out++ = '-';
    else if (code == 0x201c || code == 0x201d)
        *out++ = '"';
    else if (code == 0x241b || code == REPLACEMENT) /* as web pages show an escape */
        *out++ = ESCAPE;
    else if (!invisible)
        *out++ = (char)(code < 0x80 ? code : '?');
    return out;
}

/* The length of the terminal control sequence here, or 0. Logs often spell the escape out. */
static size_t escape_length(const char *at)
{
    static const char *const spellings[] = {"\033", "^[", "\\e", "\\033", "\\x1b", "\\u001b"};
    for (size_t i = 0; i < GP_COUNT(spellings) && strchr("\033^\\", *at); i++) {
        if (!gp_text_begins(at, spellings[i]))
            continue;
        const char *end = at + strlen(spellings[i]);
        if (*end == '[') {
            end += 1 + strspn(end + 1, "0123456789;:?");
            if (isalpha((unsigned char)*end))
                return (size_t)(end + 1 - at);
        } else if (*at == ESCAPE && *end == ']') { /* a window title */
            end += strcspn(end, "\a\033\n");
            return (size_t)(end - at) + (*end == '\a');
        } else if (*at == ESCAPE && (*end == '\\' || (*end == '(' && end[1] == 'B'))) {
            return *end == '(' ? 3 : 2;
        }
    }
    return 0;
}

static void drop_controls(char *text)
{
    char *out = text;
    for (const char *at = text; *at;) {
        size_t skip = escape_length(at);
        if (skip) {
            at += skip;
        } else if (*at == '\r') { /* alone, before a newline, or doubled by two conversions */
            size_t returns = strspn(at, "\r");
            at += returns;
            for (; returns && *at != '\n'; returns--)
                *out++ = '\n';
        } else {
            *out++ = (char)(*at < ' ' && *at != '\n' && *at != '\t' ? '?' : *at);
            at++;
        }
    }
    *out = '\0';
}

char *gp_text_clean(gp_reader_t *reader, const unsigned char *bytes, size_t count)
{
    if (count >= 2 && bytes[0] == 0x1f && bytes[1] == 0x8b) {
        gp_reader_fault(reader, 1, "it is compressed; try: zcat FILE | gpupath topo --from -");
        return NULL;
    }
    const char *encoding = encoding_of(bytes, count);
    iconv_t decoder = iconv_open("WCHAR_T", encoding);
    if ((intptr_t)decoder == -1) {
        gp_reader_fault(reader, 1, "this system cannot read %s; save it as UTF-8", encoding);
        return NULL;
    }
    size_t left = count, room = count * sizeof(wchar_t);
    wchar_t *codes = gp_alloc(room), *code = codes;
    char *in = (char *)bytes, *end = (char *)codes;
    iconv(decoder, &in, &left, &end, &room);
    iconv_close(decoder);

    char *text = gp_alloc(count + 1);
    int line = 1;
    for (char *out = text; (char *)code < end && *code; code++) {
        line += *code == '\n';
        out = put_code(out, (unsigned)*code);
    }
    bool has_zero = (char *)code < end;
    if (has_zero)
        gp_reader_fault(
            reader, line,
            "it holds a zero byte, so it is not text, or is UTF-16 with no byte-order mark");
    else if (left)
        gp_reader_fault(
            reader, line,
            "byte 0x%02x is not valid %s here, or the file is cut short; save it as UTF-8",
            (unsigned char)*in, encoding);
    if (has_zero || left) {
        free(text);
        text = NULL;
    } else {
        drop_controls(text);
    }
    free(codes);
    return text;
}

size_t gp_line_width(const char *line)
{
    size_t width = 0;
    for (; *line && *line != '\n'; line++)
        width += *line == '\t' ? 8 - width % 8 : 1;
    return width;
}

/* Times and line numbers change from line to line. */
static bool is_like(char a, char b)
{
    return a == b || (a && strchr("0123456789 ", a) && strchr("0123456789 ", b));
}

void gp_text_blank_margin(char *text, const char *start)
{
    char margin[160];
    const char *line = gp_line_start(text, start);
    size_t length = (size_t)(start - line);
    while (length && isspace((unsigned char)line[length - 1]))
        length--;
    if (!length || length > sizeof margin)
        return;
    memcpy(margin, line, length);
    for (char *at = text; *at; at += gp_line_next(at) - at) {
        size_t same = 0;
        while (same < length && is_like(at[same], margin[same]))
            same++;
        if (same == length)
            memset(at, ' ', length);
    }
}
