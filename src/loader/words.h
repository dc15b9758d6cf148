/* Passing a call on without knowing its types. Every parameter of a wrapped call is an integer or a
 * pointer, and takes one register or stack word whatever an MPI's handles are. */
#ifndef GP_LOADER_WORDS_H
#define GP_LOADER_WORDS_H

#include <stdint.h>

#define GP_WORDS_0(as, none)  none
#define GP_WORDS_1(as, none)  as a
#define GP_WORDS_2(as, none)  GP_WORDS_1(as, ), as b
#define GP_WORDS_3(as, none)  GP_WORDS_2(as, ), as c
#define GP_WORDS_4(as, none)  GP_WORDS_3(as, ), as d
#define GP_WORDS_5(as, none)  GP_WORDS_4(as, ), as e
#define GP_WORDS_6(as, none)  GP_WORDS_5(as, ), as f
#define GP_WORDS_7(as, none)  GP_WORDS_6(as, ), as g
#define GP_WORDS_8(as, none)  GP_WORDS_7(as, ), as h
#define GP_WORDS_9(as, none)  GP_WORDS_8(as, ), as i
#define GP_WORDS_10(as, none) GP_WORDS_9(as, ), as j
#define GP_WORDS_11(as, none) GP_WORDS_10(as, ), as k
#define GP_WORDS_12(as, none) GP_WORDS_11(as, ), as l
#define GP_WORDS_13(as, none) GP_WORDS_12(as, ), as m

#define GP_PARAMETERS(count) GP_WORDS_##count(uintptr_t, void)
/* Calls `function` with those parameters. */
#define GP_PASS_ON(function, count) \
    ((int (*)(GP_PARAMETERS(count)))(function))(GP_WORDS_##count(, ))

#endif
