/* Undoes what editors, terminals and forums do to a file. Every line keeps its number. */
#ifndef GP_TOPOLOGY_TEXT_H
#define GP_TOPOLOGY_TEXT_H

#include "topology/formats/reader.h"

/* ASCII with plain spaces and newlines, and no escape codes; free it. NULL if it is not text. */
char *gp_text_clean(gp_reader_t *reader, const unsigned char *bytes, size_t count);
/* Blanks what precedes `start` on its line, such as "> " or "[0] ", on every line that has its
 * like. */
void gp_text_blank_margin(char *text, const char *start);

const char *gp_line_start(const char *text, const char *at);
/* The start of the next line, or the end of the text. */
const char *gp_line_next(const char *at);
/* In columns, with a tab stop every eight. */
size_t gp_line_width(const char *line);
bool gp_text_begins(const char *text, const char *start);

#endif
