/* Every call that reads or writes a file, and the others that use a buffer on one rank alone. */
#include "tests/mpi/support.h"

#include <string.h>

typedef enum way {
    HERE,
    ALL,
    AT,
    AT_ALL,
    SHARED,
    ORDERED,
    NONBLOCKING_HERE,
    NONBLOCKING_ALL,
    NONBLOCKING_AT,
    NONBLOCKING_AT_ALL,
    NONBLOCKING_SHARED,
    SPLIT_ALL,
    SPLIT_AT_ALL,
    SPLIT_ORDERED,
    WAYS
} way_t;

#define DATA data, count, type
#define EVERY_WAY(verb)                                                                           \
    static int verb##_by(way_t way, MPI_File file, void *data, int count, MPI_Datatype type,      \
                         MPI_Status *status)                                                      \
    {                                                                                             \
        MPI_Request request;                                                                      \
        switch (way) {                                                                            \
        case HERE:                                                                                \
            return MPI_File_##verb(file, DATA, status);                                           \
        case ALL:                                                                                 \
            return MPI_File_##verb##_all(file, DATA, status);                                     \
        case AT:                                                                                  \
            return MPI_File_##verb##_at(file, 0, DATA, status);                                   \
        case AT_ALL:                                                                              \
            return MPI_File_##verb##_at_all(file, 0, DATA, status);                               \
        case SHARED:                                                                              \
            return MPI_File_##verb##_shared(file, DATA, status);                                  \
        case ORDERED:                                                                             \
            return MPI_File_##verb##_ordered(file, DATA, status);                                 \
        case NONBLOCKING_HERE:                                                                    \
            return MPI_File_i##verb(file, DATA, &request) || MPI_Wait(&request, status);          \
        case NONBLOCKING_ALL:                                                                     \
            return MPI_File_i##verb##_all(file, DATA, &request) || MPI_Wait(&request, status);    \
        case NONBLOCKING_AT:                                                                      \
            return MPI_File_i##verb##_at(file, 0, DATA, &request) || MPI_Wait(&request, status);  \
        case NONBLOCKING_AT_ALL:                                                                  \
            return MPI_File_i##verb##_at_all(file, 0, DATA, &request) ||                          \
                   MPI_Wait(&request, status);                                                    \
        case NONBLOCKING_SHARED:                                                                  \
            return MPI_File_i##verb##_shared(file, DATA, &request) || MPI_Wait(&request, status); \
        case SPLIT_ALL:                                                                           \
            return MPI_File_##verb##_all_begin(file, DATA) ||                                     \
                   MPI_File_##verb##_all_end(file, data, status);                                 \
        case SPLIT_AT_ALL:                                                                        \
            return MPI_File_##verb##_at_all_begin(file, 0, DATA) ||                               \
                   MPI_File_##verb##_at_all_end(file, data, status);                              \
        default:                                                                                  \
            return MPI_File_##verb##_ordered_begin(file, DATA) ||                                 \
                   MPI_File_##verb##_ordered_end(file, data, status);                             \
        }                                                                                         \
    }

EVERY_WAY(read)
EVERY_WAY(write)

static MPI_File own_file(void)
{
    MPI_File file;
    char name[] = "file0";
    name[4] = (char)('0' + rank);
    EQUAL(MPI_File_open(MPI_COMM_SELF, name,
                        MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL,
                        &file),
          MPI_SUCCESS);
    return file;
}

static void rewind_file(MPI_File file)
{
    MPI_File_sync(file);
    MPI_File_seek(file, 0, MPI_SEEK_SET);
    MPI_File_seek_shared(file, 0, MPI_SEEK_SET);
}

/* Its two halves change places. */
static MPI_Datatype swapped(int bytes)
{
    MPI_Datatype type;
    MPI_Type_indexed(2, (int[]){bytes / 2, bytes / 2}, (int[]){bytes / 2, 0}, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    return type;
}

static void files(void)
{
    enum { BYTES = 100 * KiB };
    MPI_Status status;
    MPI_Datatype type = swapped(BYTES);
    for (way_t way = 0; way < WAYS; way++) {
        MPI_File file = own_file();
        buffer_t out = filled(DEVICE, BYTES, way);
        buffer_t in[] = {buffer(DEVICE, BYTES), buffer(PAGEABLE, BYTES)};
        EQUAL(write_by(way, file, out.data, 1, type, &status), MPI_SUCCESS);
        for (size_t i = 0; i < COUNT(in); i++) {
            rewind_file(file);
            EQUAL(read_by(way, file, in[i].data, 1, type, &status), MPI_SUCCESS);
            CONSUME(&in[i], BYTES, way);
        }
        CONSUME(&out, BYTES, way);
        MPI_File_close(&file);
    }
    MPI_Type_free(&type);
}

/* What lies past the file's end is left as it was. */
static void short_read(void)
{
    MPI_Status status;
    MPI_File file = own_file();
    buffer_t out = filled(DEVICE, SMALL, 1);
    buffer_t in = buffer(DEVICE, LARGE);
    MPI_File_write_at(file, 0, out.data, SMALL, MPI_BYTE, &status);
    MPI_File_read_at(file, 0, in.data, LARGE, MPI_BYTE, &status);
    EQUAL(bytes_in(&status), SMALL);
    CONSUME(&in, SMALL, 1);
    release(&out);
    MPI_File_close(&file);
}

/* Open MPI converts the data when the request is freed, and not when it completes. */
static void converted_read(void)
{
    enum { INTS = SMALL / sizeof(int) };
    MPI_File file = own_file();
    MPI_File_set_view(file, 0, MPI_INT, MPI_INT, ON_OPEN_MPI ? "external32" : "native",
                      MPI_INFO_NULL);
    for (unsigned round = 0; round < 50; round++) {
        MPI_Request request;
        buffer_t out = filled(DEVICE, SMALL, round);
        buffer_t in = buffer(DEVICE, SMALL);
        MPI_File_write_at(file, 0, out.data, INTS, MPI_INT, MPI_STATUS_IGNORE);
        MPI_File_iread_at(file, 0, in.data, INTS, MPI_INT, &request);
        for (int done = round % 2 == 1; !done;)
            MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CONSUME(&in, SMALL, round);
        release(&out);
    }
    MPI_File_close(&file);
}

static void external_form(void)
{
    enum { INTS = SMALL / sizeof(int) };
    buffer_t values = filled(DEVICE, SMALL, 2);
    buffer_t packed = buffer(DEVICE, SMALL + 4);
    buffer_t again = buffer(DEVICE, SMALL);
    unsigned char host[SMALL], wanted[SMALL];
    MPI_Aint at = 4;
    MPI_Pack_external("external32", values.data, INTS, MPI_INT, packed.data, SMALL + 4, &at);
    EQUAL(at, SMALL + 4);
    copy_for(&packed, host, packed.data + 4, SMALL);
    make_pattern(wanted, SMALL, 2);
    for (size_t i = 0; i < SMALL; i++)
        EQUAL(host[i], wanted[i ^ 3]); /* it is big-endian */
    at = 4;
    MPI_Unpack_external("external32", packed.data, SMALL + 4, &at, again.data, INTS, MPI_INT);
    CONSUME(&again, SMALL, 2);
    release(&packed);
    release(&values);
}

static void reduce_local(void)
{
    int numbers[] = {1, 2, 30, 40};
    buffer_t b = buffer_at(DEVICE, sizeof numbers, 0);
    copy_for(&b, b.data, numbers, sizeof numbers);
    MPI_Reduce_local(b.data, b.data + 2 * sizeof(int), 2, MPI_INT, MPI_SUM);
    MPI_Reduce_local(b.data + 2 * sizeof(int), numbers, 2, MPI_INT, MPI_PROD);
    CHECK(numbers[0] == 31 && numbers[1] == 84);
    release(&b);
}

const test_case_t file_cases[] = {
    {"files", files},
    {"converted-read", converted_read},
    {"short-read", short_read},
    {"external-form", external_form},
    {"reduce-local", reduce_local},
    {0},
};
