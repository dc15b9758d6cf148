/* gpupath report: its options. */
#include "cli/cli.h"
#include "report/forms/forms.h"
#include "report/html/html.h"

enum { MOST_RULES = 256 };

/* The letters of the forms, of which there may be one. */
enum form { TEXT, JSON = 'j', CSV = 'c', HTML = 'm', PERFETTO = 'p', EXPECT = 'e' };

/* Each filter has a value of its own above this. */
enum { FILTER = 256 };

static const struct option options[] = {{"rank", required_argument, NULL, FILTER},
                                        {"peer", required_argument, NULL, FILTER + 1},
                                        {"path", required_argument, NULL, FILTER + 2},
                                        {"size", required_argument, NULL, FILTER + 3},
                                        {"time", required_argument, NULL, FILTER + 4},
                                        {"transfers", no_argument, NULL, 't'},
                                        {"by-size", no_argument, NULL, 's'},
                                        {"table", required_argument, NULL, 'T'},
                                        {"run", required_argument, NULL, 'r'},
                                        {"runs", no_argument, NULL, 'R'},
                                        {"json", no_argument, NULL, JSON},
                                        {"csv", no_argument, NULL, CSV},
                                        {"html", no_argument, NULL, HTML},
                                        {"perfetto", no_argument, NULL, PERFETTO},
                                        {"expect", required_argument, NULL, EXPECT},
                                        {"help", no_argument, NULL, 'h'},
                                        {0}};

typedef struct wish {
    enum form form;
    bool transfers, by_size, lists_runs;
    unsigned tables;
    char *rules[MOST_RULES];
    size_t rule_count;
    gp_run_choice_t runs;
} wish_t;

static gpupath_status_t take_option(wish_t *wish, int option)
{
    if (option >= FILTER)
        return gp_filter_add(&wish->runs.filter, options[option - FILTER].name, optarg);
    if (option == 'T')
        return gp_tables_parse(optarg, &wish->tables);
    if (option == 't' || option == 's' || option == 'r' || option == 'R') {
        wish->lists_runs |= option == 'R';
        wish->transfers |= option == 't';
        wish->by_size |= option == 's';
        wish->runs.name = option == 'r' ? optarg : wish->runs.name;
        return GPUPATH_OK;
    }
    if (wish->form && wish->form != (enum form)option)
        return gp_fail(GPUPATH_ERR_INVALID,
                       "--json, --csv, --html, --perfetto and --expect are different reports");
    wish->form = (enum form)option;
    if (option == EXPECT && wish->rule_count == MOST_RULES)
        return gp_fail(GPUPATH_ERR_INVALID, "report takes at most %d rules", MOST_RULES);
    if (option == EXPECT)
        wish->rules[wish->rule_count++] = optarg;
    return GPUPATH_OK;
}

static const char *mistake_in(const wish_t *wish)
{
    bool of_tables = wish->by_size || wish->tables;
    if (wish->lists_runs && (of_tables || wish->transfers || *wish->runs.filter.words ||
                             (wish->form && wish->form != JSON && wish->form != CSV)))
        return "--runs takes only --json or --csv";
    if (wish->transfers && of_tables)
        return wish->by_size ? "--by-size and --transfers are different reports"
                             : "--table and --transfers are different reports";
    if (of_tables && wish->form != TEXT && wish->form != JSON && wish->form != CSV)
        return "--table and --by-size are for text, --json and --csv";
    return wish->form == CSV && wish->tables & (wish->tables - 1) ? "a CSV file holds one table"
                                                                  : NULL;
}

static gpupath_status_t print_report(const wish_t *wish)
{
    gp_format_t format = wish->form == JSON  ? GP_AS_JSON
                         : wish->form == CSV ? GP_AS_CSV
                                             : GP_AS_TEXT;
    if (wish->lists_runs)
        return gp_report_runs(&wish->runs, format);
    gp_report_t report = {.filter = wish->runs.filter};
    if (gp_report_open(&report, wish->runs.path, wish->runs.name) == GPUPATH_OK) {
        if (wish->form == HTML)
            gp_report_html(&report);
        else if (wish->form == PERFETTO)
            gp_report_perfetto(&report);
        else if (wish->transfers)
            gp_report_listing(&report, format);
        else
            gp_report_tables(&report, wish->tables, wish->by_size, format);
    }
    gp_report_close(&report);
    return report.status;
}

int gp_cli_report(int argc, char **argv)
{
    wish_t wish = {0};
    for (int option; (option = gp_cli_option(argc, argv, options, false)) != -1;)
        if (take_option(&wish, option) != GPUPATH_OK)
            return gp_cli_misuse("%s", gp_cause());
    if (argc - optind != 1)
        return gp_cli_misuse("report needs one folder of receipts");
    if (mistake_in(&wish))
        return gp_cli_misuse("%s", mistake_in(&wish));

    wish.runs.path = argv[optind];
    const int status = wish.form == EXPECT
                           ? gp_report_expect(&wish.runs, wish.rules, wish.rule_count)
                       : print_report(&wish) == GPUPATH_OK ? GP_EXIT_OK
                                                           : GP_EXIT_USAGE;
    if (status == GP_EXIT_USAGE)
        gp_log("%s", gp_cause());
    return status;
}
