#include "topology/formats/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { ESCAPE = 0x1b, END_OF_FILE = 0x1a, REPLACEMENT = 0xfffd };

typedef struct input {
    const unsigned char *at, *end;
    int unit; /* bytes: 1, 2 or 4 */
    bool big_endian;
} input_t;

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

/* Without a byte-order mark, the zeros among the first characters tell. */
static input_t open_input(const unsigned char *bytes, size_t count)
{
    input_t input = {bytes, bytes + count, 1, false};
    if (count < 4)
        return input;
    if (!bytes[2] && !bytes[3] && bytes[0])
        input.unit = 4;
    else if (!bytes[0] && !bytes[1] && bytes[3])
        input.unit = 4, input.big_endian = true;
    else if ((bytes[0] == 0xff && bytes[1] == 0xfe) || (bytes[0] && !bytes[1] && !bytes[3]))
        input.unit = 2;
    else if ((bytes[0] == 0xfe && bytes[1] == 0xff) || (!bytes[0] && bytes[1] && !bytes[2]))
        input.unit = 2, input.big_endian = true;
    return input;
}

/* A byte that is not UTF-8 is taken for Latin-1. */
static unsigned next_utf8(input_t *input)
{
    unsigned first = *input->at++;
    int more = first >= 0xf0 ? 3 : first >= 0xe0 ? 2 : first >= 0xc2;
    if (!more || input->end - input->at < more)
        return first;
    unsigned code = first & 0x3fU >> more;
    for (int i = 0; i < more; i++) {
        if ((input->at[i] & 0xc0) != 0x80)
            return first;
        code = code << 6 | (input->at[i] & 0x3fU);
    }
    input->at += more;
    return code;
}

static unsigned next_code(input_t *input)
{
    if (input->unit == 1)
        return next_utf8(input);
    unsigned code = 0;
    for (int i = 0; i < input->unit; i++)
        code = code << 8 | input->at[input->big_endian ? i : input->unit - 1 - i];
    input->at += input->unit;
    return code;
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
    input_t input = open_input(bytes, count);
    char *text = gp_alloc(count + 1);
    int line = 1;
    for (char *out = text; input.end - input.at >= input.unit;) {
        unsigned code = next_code(&input);
        if (!code) {
            gp_reader_fault(reader, line, "it holds a zero byte, so it is not text");
            free(text);
            return NULL;
        }
        line += code == '\n';
        out = put_code(out, code);
    }
    drop_controls(text);
    return text;
}

size_t gp_line_width(const char *line)
{
    size_t width = 0;
    for (; *line && *line != '\n'; line++)
        width += *line == '\t' ? 8 - width % 8 : 1;
    return width;
}

char *gp_text_unwrap(const char *text, const char *start)
{
    enum { NARROWEST = 20 };
    size_t widest = 0;
    /* Prose after the document's last bracket need not have been in the terminal. */
    const char *last = strrchr(start, *start == '{' ? '}' : '>');
    start = gp_line_start(text, start);
    for (const char *line = start; last && line <= last; line = gp_line_next(line))
        widest = gp_max(widest, gp_line_width(line));
    if (widest < NARROWEST)
        return NULL;

    /* Each newline that is taken out goes to the end of the joined line. */
    char *joined = gp_text_copy(text);
    char *out = joined + (start - text);
    size_t owed = 0;
    for (const char *line = start; *line; line = gp_line_next(line)) {
        size_t length = strcspn(line, "\n");
        memcpy(out, line, length);
        out += length;
        owed += line[length] == '\n';
        if (gp_line_width(line) < widest || !*gp_line_next(line))
            for (; owed; owed--)
                *out++ = '\n';
    }
    return joined;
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
