#include "engine/pt2pt/complete.h"

#include "engine/pt2pt/match.h"
#include "engine/pt2pt/outcome.h"

bool gp_request_poll(gp_request_t *request)
{
    if (gp_request_is_composite(request)) {
        bool done = true;
        for (size_t i = 0; i < GP_COUNT(request->parts); i++)
            done &= !request->parts[i] || gp_request_poll(request->parts[i]);
        return done;
    }
    if (gp_request_is_unmatched(request))
        gp_match_poll(request);
    else if (gp_request_is(request, GP_REQ_IN_MPI) && !request->unsent &&
             gp_request_test_inner(request))
        gp_request_complete(request);
    return gp_request_is(request, GP_REQ_DONE);
}

static bool reap(gp_request_t *orphan)
{
    if (!gp_request_poll(orphan))
        return false;
    if (orphan->error.why)
        gp_log("%s", orphan->error.why);
    gp_request_destroy(orphan);
    return true;
}

/* Up to the first that is not done, which goes to the back: a pass stays cheap however many wait.
 */
void gp_requests_progress(void)
{
    for (gp_request_t *orphan; (orphan = GP_LIST_FIRST(&gp_orphans, gp_request_t, node));) {
        if (!reap(orphan)) {
            gp_list_move_to(&gp_orphans, &orphan->node);
            return;
        }
    }
}

void gp_requests_reap(void)
{
    GP_LIST_EACH (node, &gp_orphans)
        reap(GP_OWNER(node, gp_request_t, node));
}
