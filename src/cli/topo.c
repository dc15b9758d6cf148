/* gpupath topo */
#include "output/topo.h"

#include "cli/cli.h"
#include "topology/formats/formats.h"

int gp_cli_topo(int argc, char **argv)
{
    static const struct option options[] = {
        {"from", required_argument, NULL, 'f'}, {"json", no_argument, NULL, 'j'},
        {"svg", no_argument, NULL, 's'},        {"hwloc-xml", no_argument, NULL, 'x'},
        {"help", no_argument, NULL, 'h'},       {0}};
    const char *file = NULL;
    int form = 0;
    for (int option; (option = gp_cli_option(argc, argv, options, false)) != -1;) {
        if (option == 'f')
            file = optarg;
        else if (form && form != option)
            return gp_cli_misuse("topo takes only one of --json, --svg and --hwloc-xml");
        else
            form = option;
    }
    if (optind < argc)
        return gp_cli_misuse("topo takes no \"%s\"; a file goes after --from", argv[optind]);

    gp_subject_t subject = gp_subject_open(file);
    if (form == 'j')
        gp_json_print(gp_topo_to_json(&subject), false);
    else if (form == 's')
        gp_topo_write_svg(subject.topo, stdout);
    else if (form == 'x')
        gp_topo_write_hwloc(subject.topo, stdout);
    else
        gp_topo_print_text(&subject);
    gp_topo_destroy(subject.topo);
    return GP_EXIT_OK;
}
