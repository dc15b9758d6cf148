#include "output/svg.h"

#include "base/safe_text.h"
#include "topology/formats/formats.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { MARGIN = 16 };

void gp_svg_begin(gp_svg_t *svg)
{
    *svg = (gp_svg_t){0};
    for (int i = 0; i < GP_LAYERS; i++)
        if (!(svg->layers[i] = open_memstream(&svg->texts[i], &svg->bytes[i])))
            gp_die("out of memory while drawing");
}

static void reach(gp_svg_t *svg, int x)
{
    svg->width = x > svg->width ? x : svg->width;
}

void gp_svg_box(gp_svg_t *svg, gp_layer_t layer, const char *style, int x, int y, int width,
                int height)
{
    fprintf(svg->layers[layer],
            "<rect class=\"%s\" x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" rx=\"5\"", style, x, y,
            width, height);
    if (*svg->subject.text)
        fprintf(svg->layers[layer], " data-subject=\"%s\"", svg->subject.text);
    fputs("/>\n", svg->layers[layer]);
    *svg->subject.text = '\0';
    reach(svg, x + width);
}

void gp_svg_wire(gp_svg_t *svg, const char *style, int from_x, int from_y, int bend, int to_x,
                 int to_y)
{
    fprintf(svg->layers[GP_LINES], "<path class=\"%s\" d=\"M%d %dH%dV%dH%d\"/>\n", style, from_x,
            from_y, bend, to_y, to_x);
    reach(svg, to_x);
}

void gp_svg_dot(gp_svg_t *svg, const char *style, int x, int y)
{
    fprintf(svg->layers[GP_FRONT], "<circle class=\"%s\" cx=\"%d\" cy=\"%d\" r=\"4\"/>\n", style, x,
            y);
}

void gp_svg_text(gp_svg_t *svg, const char *style, int x, int y, size_t most, const char *format,
                 ...)
{
    char text[256];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    if (strlen(text) > most)
        memcpy(text + most - 3, "...", 4);
    if (!*text)
        return;
    gp_text_make_safe(text); /* the cut may have split a character */
    fprintf(svg->layers[GP_FRONT], "<text class=\"%s\" x=\"%d\" y=\"%d\">", style, x, y);
    gp_xml_write_text(text, svg->layers[GP_FRONT]);
    fputs("</text>\n", svg->layers[GP_FRONT]);
}

void gp_svg_finish(gp_svg_t *svg, const char *title, const char *styles, int height, FILE *to)
{
    int width = svg->width + MARGIN;
    fprintf(to,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d "
            "%d\">\n<title>",
            width, height, width, height);
    gp_xml_write_text(title, to);
    fputs("</title>\n", to);
    if (styles)
        fprintf(to, "<style>\n%s</style>\n<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
                styles);
    for (int i = 0; i < GP_LAYERS; i++) {
        fclose(svg->layers[i]);
        fwrite(svg->texts[i], 1, svg->bytes[i], to);
        free(svg->texts[i]);
    }
    fputs("</svg>\n", to);
}
