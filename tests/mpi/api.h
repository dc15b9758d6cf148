/* What the tests of <gpupath.h> share. */
#ifndef TESTS_MPI_API_H
#define TESTS_MPI_API_H

#include "support.h"

#include <gpupath.h>
#include <string.h>

#define OK(call) succeeds(__FILE__, __LINE__, call)
#define FAILS(call, status, phrase) \
    (EQUAL(call, status), CHECK(strstr(gpupath_last_error(), phrase)))
#define IS(text, wanted) CHECK((text) && strcmp(text, wanted) == 0)
#define RECEIPT          ((gpupath_receipt_t){.size = sizeof(gpupath_receipt_t)})

static inline void succeeds(const char *file, int line, gpupath_status_t status)
{
    if (status != GPUPATH_OK)
        fail(file, line, "%s", gpupath_last_error());
}

static inline gpupath_message_t message(gpupath_op_t op, const buffer_t *b, int peer, int tag,
                                        gpupath_receipt_t *receipt)
{
    return (gpupath_message_t){
        sizeof(gpupath_message_t), op, b->data, (int64_t)b->bytes, MPI_BYTE, peer, tag, receipt};
}

extern const test_case_t stream_cases[], stall_cases[];

#endif
