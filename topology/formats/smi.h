/* Shared by the files that read the matrix of `nvidia-smi topo -m`.
 *
 * A paste cannot be split at white space: terminals break words at the margin and drop the tab that
 * falls there. So it is read as a stream, in which a newline may stand anywhere and a gap may be
 * missing. The cells are few and unlike each other, which makes that safe. */
#ifndef GP_TOPOLOGY_SMI_H
#define GP_TOPOLOGY_SMI_H

#include "topology/formats/reader.h"

typedef struct gp_span {
    const char *start, *end;
} gp_span_t;

/* After `word`, which newlines may interrupt; NULL if it is not here. */
const char *gp_smi_word(const char *at, const char *word);
const char *gp_smi_gap(const char *at);
/* After the cell that is here, or NULL. "NV" is matched without its count. */
const char *gp_smi_cell(const char *at, gp_link_class_t *class_);
/* The same for a cell of `nvidia-smi topo -p2p`, whose matrix has the same shape. */
const char *gp_smi_status(const char *at, gp_answer_t *answer);

/* A copy without table rules and the like, and without the margin of the first matrix. Free it. */
char *gp_smi_scrub(const char *text);
/* The "GPU0" that begins the next matrix's first row, or NULL. */
const char *gp_smi_first_row(const char *at);

/* Reads the columns that follow each GPU's cells; the header names `columns` of them. */
bool gp_smi_read_affinities(gp_reader_t *reader, const gp_span_t *tails, int columns, bool glued);
/* Where the text after the last row stops being part of it. A line under `width` was not wrapped.
 */
const char *gp_smi_tail_end(const char *text, const char *at, size_t width);

#endif
