#include "report/filter.h"

#include "base/status.h"

#include <stdlib.h>
#include <string.h>

typedef bool read_t(const char *text, uint64_t *value);

static bool read_rank(const char *text, uint64_t *value)
{
    return gp_number_parse(text, false, value);
}

static bool read_size(const char *text, uint64_t *value)
{
    return gp_number_parse(text, true, value);
}

static bool read_time(const char *text, uint64_t *value)
{
    char *unit;
    double ns = strtod(text, &unit);
    ns *= !*unit || !strcmp(unit, "s") ? 1e9
          : !strcmp(unit, "ms")        ? 1e6
          : !strcmp(unit, "us")        ? 1e3
                                       : -1;
    bool valid = unit != text && ns >= 0 && ns < 1e19;
    *value = valid ? (uint64_t)(ns + 0.5) : 0;
    return valid;
}

/* "A", "A-B", "A-" or "-B". */
static bool add_span(gp_spans_t *spans, char *text, read_t *read)
{
    char *dash = strchr(text, '-');
    const char *most = dash ? dash + 1 : text;
    gp_span_t span = {0, UINT64_MAX};
    if (dash)
        *dash = '\0';
    if (spans->count == GP_MOST_SPANS || (!*text && !*most) ||
        (*text && !read(text, &span.least)) || (*most && !read(most, &span.most)) ||
        span.least > span.most)
        return false;
    spans->all[spans->count++] = span;
    return true;
}

static bool add_path(gp_filter_t *filter, const char *name)
{
    for (unsigned path = GP_PATH_HOST; path < GP_PATH_COUNT; path++) {
        if (strcmp(gp_path_name(path), name) == 0) {
            filter->paths |= 1U << path;
            return true;
        }
    }
    return false;
}

gpupath_status_t gp_filter_add(gp_filter_t *filter, const char *option, const char *value)
{
    const struct {
        const char *option, *takes;
        gp_spans_t *spans;
        read_t *read;
    } kinds[] = {
        {"rank", "up to 64 ranks or ranges, such as 0-3,7", &filter->ranks, read_rank},
        {"peer", "up to 64 ranks or ranges, such as 0-3,7", &filter->peers, read_rank},
        {"size", "sizes or ranges, such as 8, 4K-1M or 64M-", &filter->sizes, read_size},
        {"time", "seconds or ranges, such as 1.5-3, 20ms-40ms or 60-", &filter->times, read_time},
        {"path", "peer, gdr, staged or host", NULL, NULL}};
    size_t i = 0;
    while (i + 1 < GP_COUNT(kinds) && strcmp(kinds[i].option, option) != 0)
        i++;
    char *copy = gp_text_copy(value);
    bool valid = true;
    for (char *rest = copy, *item; valid && (item = strsep(&rest, ","));)
        valid =
            kinds[i].read ? add_span(kinds[i].spans, item, kinds[i].read) : add_path(filter, item);
    free(copy);
    if (!valid)
        return gp_fail(GPUPATH_ERR_INVALID, "--%s takes %s, and not \"%s\"", option, kinds[i].takes,
                       value);
    gp_text_append(filter->words, sizeof filter->words, "%s--%s %s", *filter->words ? " " : "",
                   option, value);
    return GPUPATH_OK;
}

bool gp_filter_needs_singles(const gp_filter_t *filter)
{
    for (size_t i = 0; i < filter->sizes.count; i++) {
        const gp_span_t *span = &filter->sizes.all[i];
        if (span->least & (span->least - 1) || span->most & (span->most + 1))
            return true;
    }
    return filter->times.count > 0;
}

static bool meets(const gp_spans_t *spans, uint64_t least, uint64_t most)
{
    for (size_t i = 0; i < spans->count; i++)
        if (least <= spans->all[i].most && most >= spans->all[i].least)
            return true;
    return !spans->count;
}

gpupath_status_t gp_filter_check(const gp_filter_t *filter, int ranks)
{
    const bool has_rank = meets(&filter->ranks, 0, (uint64_t)ranks - 1);
    return has_rank && meets(&filter->peers, 0, (uint64_t)ranks - 1)
               ? GPUPATH_OK
               : gp_fail(GPUPATH_ERR_INVALID, "--%s names no rank of this run, whose last is %d",
                         has_rank ? "peer" : "rank", ranks - 1);
}

static bool has(const gp_spans_t *spans, int rank)
{
    return rank < 0 ? !spans->count : meets(spans, (uint64_t)rank, (uint64_t)rank);
}

bool gp_filter_has_rank(const gp_filter_t *filter, int rank)
{
    return has(&filter->ranks, rank);
}

bool gp_filter_has_peer(const gp_filter_t *filter, int peer)
{
    return has(&filter->peers, peer);
}

bool gp_filter_has_time(const gp_filter_t *filter, uint64_t from_ns, uint64_t to_ns)
{
    return meets(&filter->times, from_ns, to_ns);
}

static bool has_path(const gp_filter_t *filter, const gp_receipt_t *r)
{
    return !filter->paths || (r->state != GP_STATE_PENDING && r->path < GP_PATH_COUNT &&
                              filter->paths >> r->path & 1);
}

bool gp_filter_has_transfer(const gp_filter_t *filter, const gp_receipt_t *r)
{
    uint64_t end = r->state == GP_STATE_PENDING ? UINT64_MAX : gp_receipt_end(r);
    return has_path(filter, r) && meets(&filter->sizes, r->bytes, r->bytes) &&
           gp_filter_has_time(filter, r->start_ns, end);
}

bool gp_filter_has_total(const gp_filter_t *filter, const gp_receipt_t *total)
{
    uint64_t bytes = gp_size_from(total->size_class);
    return has_path(filter, total) && meets(&filter->sizes, bytes, bytes);
}
