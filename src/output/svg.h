/* A drawing in layers, whose size need not be known until it is finished. */
#ifndef GP_OUTPUT_SVG_H
#define GP_OUTPUT_SVG_H

#include "base/status.h"
#include "base/terms.h"

#include <stdio.h>

typedef enum gp_layer { GP_BACK, GP_AREAS, GP_LINES, GP_FRONT, GP_LAYERS } gp_layer_t;

typedef struct gp_svg {
    FILE *layers[GP_LAYERS];
    char *texts[GP_LAYERS];
    size_t bytes[GP_LAYERS];
    int width;         /* so far */
    gp_word_t subject; /* of the next box, if a page is to make a link of it; needs no escaping */
} gp_svg_t;

/* `style` is a class of the style sheet that gp_svg_finish is given. */
void gp_svg_begin(gp_svg_t *svg);
void gp_svg_box(gp_svg_t *svg, gp_layer_t layer, const char *style, int x, int y, int width,
                int height);
/* Across, up or down at `bend`, and across again. */
void gp_svg_wire(gp_svg_t *svg, const char *style, int from_x, int from_y, int bend, int to_x,
                 int to_y);
void gp_svg_dot(gp_svg_t *svg, const char *style, int x, int y);
/* Cut to `most` characters. Whatever it holds stays text. */
void gp_svg_text(gp_svg_t *svg, const char *style, int x, int y, size_t most, const char *format,
                 ...) GP_PRINTF(6);
/* With no `styles` it has no background either, and takes both from the page that holds it. */
void gp_svg_finish(gp_svg_t *svg, const char *title, const char *styles, int height, FILE *to);

#endif
