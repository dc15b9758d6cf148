/* Makes text from files, drivers and programs safe to print. */
#ifndef GP_BASE_SAFE_TEXT_H
#define GP_BASE_SAFE_TEXT_H

/* Names come from other people's machines, and go to terminals: all but plain ASCII becomes '?'. */
void gp_text_make_printable(char *text);
/* The same for the user's own names, which keep their UTF-8 but for what steers a terminal. */
void gp_text_make_safe(char *text);

#endif
