/* Seeded random datatypes, and pairs of buffers for holding device calls against host ones. */
#ifndef TESTS_MPI_RANDOM_H
#define TESTS_MPI_RANDOM_H

#include "support.h"

/* Built a second time with WIDE where MPI has the large-count calls, to test those. */
#ifdef WIDE
typedef MPI_Count number_t;
typedef MPI_Aint place_t;
#define W(call) call##_c
#else
typedef int number_t;
typedef int place_t;
#define W(call) call
#endif

typedef struct dice {
    uint64_t state;
} dice_t;

dice_t dice_of(unsigned seed, unsigned trial, unsigned owner);
/* From 0 to `below` - 1. */
int roll(dice_t *dice, int below);
/* Mostly device memory. */
memory_t random_memory(dice_t *dice);

MPI_Datatype random_base(dice_t *dice);
/* Committed, not empty, and safe to receive into: no bytes overlap, in any count of it. It holds
 * only `base`, or any predefined types if that is MPI_DATATYPE_NULL. */
MPI_Datatype random_type(dice_t *dice, MPI_Datatype base, int depth);
size_t size_of(MPI_Datatype type);
MPI_Aint extent_of(MPI_Datatype type);

/* The same bytes twice: `at[0]` in host memory, and `at[1]` in the memory under test. */
typedef struct twins {
    buffer_t copies[2];
    char *at[2];
} twins_t;

/* With room for bytes `low` to `high` from `at`, and a pattern there. */
twins_t twins_of(dice_t *dice, memory_t memory, MPI_Aint low, MPI_Aint high);
twins_t aligned_twins(dice_t *dice, memory_t memory, MPI_Aint bytes);
twins_t twins_for(dice_t *dice, memory_t memory, MPI_Datatype type, MPI_Count count);
/* Gives the second whatever the first has been changed to. */
void twins_match(const twins_t *twins);
/* Compares every byte, gaps and guards too, and frees them. */
void twins_check(twins_t *twins, const char *what, unsigned trial);

#endif
