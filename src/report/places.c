#include "config.h"

#include "report/places.h"

#include "base/hash.h"
#include "base/safe_text.h"
#include "base/stamp.h"

#include <stdlib.h>
#include <string.h>

struct gp_places {
    gp_map_t programs, names;
    gp_map_t by_text; /* so that calls on one line share an address */
};

#if HAVE_LIBDW
#include <elfutils/libdwfl.h>

typedef struct program {
    Dwfl *session;
    Dwfl_Module *module; /* NULL if it is gone, or is another build */
} program_t;

static bool has_stamp(const gp_fact_t *site, gp_stamp_t stamp)
{
    size_t length = strlen(stamp.text);
    return strncmp(site->text, stamp.text, length) == 0 && site->text[length] == ' ';
}

static void open_program(program_t *program, const gp_fact_t *site)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_build_id_find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo,
                                             .section_address = dwfl_offline_section_address};
    const char *path = gp_site_path(site);
    struct stat info;
    unsetenv("DEBUGINFOD_URLS"); /* a report asks no server */
    if (stat(path, &info) != 0 || !S_ISREG(info.st_mode) ||
        !(program->session = dwfl_begin(&callbacks)))
        return;
    Dwfl_Module *module = dwfl_report_elf(program->session, path, path, -1, 0, true);
    dwfl_report_end(program->session, NULL, NULL);
    const unsigned char *id;
    GElf_Addr unused;
    int bytes = module && dwfl_module_getelf(module, &unused)
                    ? dwfl_module_build_id(module, &id, &unused)
                    : -1;
    if (bytes >= 0 &&
        has_stamp(site, bytes ? gp_stamp_of_build(id, (size_t)bytes) : gp_stamp_of_file(path)))
        program->module = module;
}

static void close_program(void *argument)
{
    program_t *program = argument;
    dwfl_end(program->session);
    free(program);
}

/* Clang leaves out the index of addresses that libdw goes by. */
static Dwarf_Line *search_units(Dwfl_Module *module, Dwarf_Addr address)
{
    Dwarf_Addr bias;
    for (Dwarf_Die *unit = NULL; (unit = dwfl_module_nextcu(module, unit, &bias));)
        if (dwarf_haspc(unit, address - bias) > 0)
            return dwarf_getsrc_die(unit, address - bias);
    return NULL;
}

static void look_up(gp_places_t *places, const gp_fact_t *site, uint64_t which,
                    gp_place_text_t *place)
{
    program_t *program = gp_map_get(&places->programs, gp_key(which, 0));
    if (!program) {
        gp_map_put(&places->programs, gp_key(which, 0), program = gp_alloc(sizeof *program));
        open_program(program, site);
    }
    if (!program->module)
        return;
    Dwarf_Line *line = search_units(program->module, site->a);
    const char *file = line ? dwarf_linesrc(line, NULL, NULL) : NULL;
    const char *function = file ? NULL : dwfl_module_addrname(program->module, site->a);
    int number = 0;
    if (file && dwarf_lineno(line, &number) == 0 && number > 0)
        snprintf(place->text, sizeof place->text, "%.80s:%d",
                 strrchr(file, '/') ? strrchr(file, '/') + 1 : file, number);
    else if (function)
        gp_text_append(place->text, sizeof place->text, " in %s", function);
    gp_text_make_safe(place->text);
}
#else
static void close_program(void *argument)
{
    free(argument);
}

static void look_up(gp_places_t *places, const gp_fact_t *site, uint64_t which,
                    gp_place_text_t *place)
{
    (void)places, (void)site, (void)which, (void)place;
}
#endif

const char *gp_places_name(gp_places_t **places, const gp_fact_t *site)
{
    if (!*places)
        *places = gp_alloc(sizeof **places);
    gp_key_t key = gp_key(gp_hash_text(0, site->text), site->a);
    char *name = gp_map_get(&(*places)->names, key);
    if (name)
        return name;
    gp_place_text_t place = gp_site_address(site);
    if (!gp_site_is_in_script(site))
        look_up(*places, site, key.a, &place);
    gp_key_t of_text = gp_key(gp_hash_text(0, place.text), gp_hash_text(1, place.text));
    if (!(name = gp_map_get(&(*places)->by_text, of_text)))
        gp_map_put(&(*places)->by_text, of_text, name = gp_text_copy(place.text));
    gp_map_put(&(*places)->names, key, name);
    return name;
}

void gp_places_close(gp_places_t *places)
{
    if (!places)
        return;
    gp_map_clear(&places->programs, close_program);
    gp_map_clear(&places->names, NULL);
    gp_map_clear(&places->by_text, free);
    free(places);
}
