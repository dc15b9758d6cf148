/* Properties of the file formats, over seeded random machines. */
#include "unit.h"

#include "base/status.h"
#include "machines.h"
#include "round_trip.h"
#include "topology/build.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FOR_SEEDS(count) for (unsigned seed = 1; seed_with(seed), seed <= (count); seed++)
#define HOLDS(truth)                               \
    do {                                           \
        if (!(truth))                              \
            fail_msg("seed %u: %s", seed, #truth); \
    } while (0)

TEST(a_machine_survives_saving)
{
    FOR_SEEDS (150) {
        gp_topo_t *machine = random_machine(seed % 3 == 0);
        gp_topo_t *matrix = as_matrix(machine);
        HOLDS(survives_saving(machine));
        HOLDS(survives_saving(matrix));
        gp_topo_destroy(matrix);
        gp_topo_destroy(machine);
    }
}

/* hwloc knows nothing of gpupath's own <info> elements, so this checks the tree that is written. */
static gp_topo_t *through_hwloc(const gp_topo_t *machine)
{
    char path[] = "formats-XXXXXX";
    FILE *file = fdopen(mkstemp(path), "w");
    gp_topo_t *read = gp_topo_create(GP_ORIGIN_HWLOC);
    gp_topo_write_hwloc(machine, file);
    fclose(file);
    setenv("HWLOC_XMLFILE", path, 1);
    setenv("HWLOC_DEBUG_CHECK", "1", 1);
    assert_int_equal(gp_topo_read_hwloc(read), GPUPATH_OK);
    unlink(path);
    return read;
}

TEST(hwloc_itself_finds_the_same_distances)
{
    FOR_SEEDS (40) {
        gp_topo_t *machine = random_machine(seed % 2);
        gp_topo_t *matrix = as_matrix(machine);
        const gp_topo_t *sources[] = {machine, matrix};
        for (size_t i = 0; i < GP_COUNT(sources); i++) {
            gp_topo_t *read = through_hwloc(sources[i]);
            HOLDS(read->gpu_count == machine->gpu_count && read->nic_count == machine->nic_count);
            for (int a = 0; a < gp_device_count(read); a++) {
                HOLDS(a >= read->gpu_count || read->gpus[a].at.numa == machine->gpus[a].at.numa);
                for (int b = 0; b < a; b++) {
                    gp_link_class_t wanted = gp_topo_pcie_class(sources[i], a, b);
                    gp_link_class_t found = gp_topo_pcie_class(read, a, b);
                    /* The simplest tree for a matrix need not be the real one, below a host bridge.
                     */
                    HOLDS(wanted == GP_LINK_UNKNOWN || found == wanted ||
                          (i && found <= GP_LINK_PXB && wanted <= GP_LINK_PXB));
                }
            }
            gp_topo_destroy(read);
        }
        gp_topo_destroy(matrix);
        gp_topo_destroy(machine);
    }
}

/* As a terminal of that width shows it, and as it is then copied: tabs become spaces, and lines are
 * broken anywhere. With `fuse`, a tab that meets the margin is lost instead. */
static char *on_terminal(const char *text, int width, bool fuse)
{
    char *shown = gp_alloc(10 * strlen(text));
    char *out = shown;
    for (int column = 0; *text; text++) {
        if (*text == '\033') {
            text += strcspn(text, "m");
            continue;
        }
        int count = *text == '\t' ? 8 - column % 8 : 1;
        if (fuse && *text == '\t' && column < width && column + count >= width && text[-1] > '9' &&
            text[1] > '9') {
            column = width;
            continue;
        }
        for (; count--; column = *text == '\n' ? 0 : column + 1) {
            if (!fuse && column && column % width == 0 && *text != '\n')
                *out++ = '\n';
            *out++ = (char)(*text == '\t' ? ' ' : *text);
        }
    }
    return shown;
}

static bool reads_from_windows(const char *text, const gp_topo_t *machine)
{
    char *wide = gp_alloc(4 * strlen(text) + 2);
    char *out = stpcpy(wide, "\xff\xfe");
    for (; *text; text++, out += 2) {
        if (*text == '\n') {
            *out = '\r';
            out += 2;
        }
        *out = *text;
    }
    bool read = reads_as(wide, (size_t)(out - wide), machine);
    free(wide);
    return read;
}

static bool reads_however_saved(char *text, const gp_topo_t *machine, bool is_matrix)
{
    char *shown =
        on_terminal(text, is_matrix ? 40 + below(160) : 1 << 20, is_matrix && below(3) == 0);
    char *posted;
    assert_true(
        asprintf(
            &posted,
            "We have this:\n```\nme@node1:~$ cat it\n%s\nme@node1:~$ \n```\n2 of them are slow.\n",
            shown) > 0);
    bool read = reads_as(text, strlen(text), machine) && reads_from_windows(text, machine) &&
                reads_as(shown, strlen(shown), machine) &&
                reads_as(posted, strlen(posted), machine);
    if (!read && strlen(shown) < 6000)
        fputs(shown, stderr);
    free(posted);
    free(shown);
    free(text);
    return read;
}

TEST(a_pasted_matrix_reads_however_it_was_saved)
{
    FOR_SEEDS (400) {
        gp_topo_t *machine = random_machine(false);
        gp_topo_t *matrix = as_matrix(machine);
        HOLDS(reads_however_saved(as_written(write_smi, matrix), matrix, true));
        gp_topo_destroy(matrix);
        gp_topo_destroy(machine);
    }
}

TEST(xml_and_json_read_however_they_were_saved)
{
    FOR_SEEDS (40) {
        gp_topo_t *machine = random_machine(true);
        HOLDS(reads_however_saved(as_written(write_nccl, machine), machine, false));
        HOLDS(reads_however_saved(as_written(gp_topo_write_hwloc, machine), machine, false));
        HOLDS(reads_however_saved(as_json(machine), machine, false));
        gp_topo_destroy(machine);
    }
}

/* A cut in the legend loses NICs' names and nothing else. One in the very last name cannot be told.
 */
static bool says_nothing_false(const char *text, size_t bytes, const gp_topo_t *machine)
{
    gp_topo_t *read;
    if (gp_topo_parse("cut", text, bytes, &read) != GPUPATH_OK)
        return strncmp(gp_cause(), "cut:", 4) == 0 && strtol(gp_cause() + 4, NULL, 10) > 0;
    for (int nic = 0; nic < read->nic_count && nic < machine->nic_count; nic++)
        if (!*read->nics[nic].device || (nic == machine->nic_count - 1 &&
                                         strstr(machine->nics[nic].device, read->nics[nic].device)))
            gp_name_set(read->nics[nic].device, machine->nics[nic].device);
    char *json = as_json(read);
    bool same = reads_as(json, strlen(json), machine);
    if (!same)
        fprintf(stderr, "%.*s<<<\n", (int)gp_min(bytes, 300), text + bytes - gp_min(bytes, 300));
    free(json);
    gp_topo_destroy(read);
    return same;
}

TEST(a_cut_file_is_refused_or_right)
{
    FOR_SEEDS (40) {
        gp_topo_t *machine = random_machine(true);
        gp_topo_t *matrix = as_matrix(machine);
        char *texts[] = {as_written(write_smi, matrix), as_written(write_nccl, machine),
                         as_written(gp_topo_write_hwloc, machine), as_json(machine)};
        for (size_t i = 0; i < GP_COUNT(texts); i++) {
            size_t whole = strlen(texts[i]);
            for (size_t bytes = 0; bytes < whole;
                 bytes += i || whole > 1500 ? 1 + (size_t)below((int)whole / 8) : 1)
                HOLDS(says_nothing_false(texts[i], bytes, i ? machine : matrix));
            free(texts[i]);
        }
        gp_topo_destroy(matrix);
        gp_topo_destroy(machine);
    }
}

TEST(cpu_lists_and_masks_read_back)
{
    FOR_SEEDS (200) {
        gp_cpus_t cpus = {0};
        gp_cpus_t read;
        for (int cpu = below(100), gaps = 1 + below(200); cpu < GP_MAX_CPUS;
             cpu += below(2) ? 1 : 1 + below(gaps))
            gp_cpus_add(&cpus, cpu);
        HOLDS(gp_cpus_parse_list(gp_cpus_list(&cpus).text, &read) && gp_cpus_equal(&cpus, &read));
        HOLDS(gp_cpus_parse_mask(gp_cpus_mask(&cpus).text, &read) && gp_cpus_equal(&cpus, &read));
    }
    gp_cpus_t cpus;
    assert_true(gp_cpus_parse_mask("0x3,,0x80000001", &cpus));
    assert_string_equal(gp_cpus_list(&cpus).text, "0,31,64-65");
    static const char *const bad[] = {"3-1", "1,,2", "1,", "-1", "0-8192", "4,2", "0-7 ", "x"};
    for (size_t i = 0; i < GP_COUNT(bad); i++)
        assert_false(gp_cpus_parse_list(bad[i], &cpus));
}

RUN_TESTS(cmocka_unit_test(a_machine_survives_saving),
          cmocka_unit_test(hwloc_itself_finds_the_same_distances),
          cmocka_unit_test(a_pasted_matrix_reads_however_it_was_saved),
          cmocka_unit_test(xml_and_json_read_however_they_were_saved),
          cmocka_unit_test(a_cut_file_is_refused_or_right),
          cmocka_unit_test(cpu_lists_and_masks_read_back))
