#include "report/label.h"

#include "base/hash.h"
#include "plan/reason.h"

#include <string.h>

/* The ends of a link: a GPU's number, or one of these. */
enum { IN_HOST = 256, ON_OTHER_NODE };

gp_label_t gp_label_of_site(gp_source_t *source, unsigned site, gp_op_t op)
{
    const gp_fact_t *fact = gp_facts_find(&source->facts, GP_FACT_SITE, site);
    return (gp_label_t){.op = op,
                        .call = fact ? (uint8_t)fact->b + 1 : 0,
                        .site = gp_source_place(source, site),
                        .region = gp_source_region(source, site)};
}

gp_label_t gp_label_of_call(gp_source_t *source, const gp_receipt_t *r)
{
    gp_label_t label = gp_label_of_site(
        source, r->site, r->flags & GP_FLAG_IN_COLLECTIVE ? GP_OP_COLLECTIVE : r->op);
    if (!label.call && r->op == GP_OP_COLLECTIVE)
        label.call = r->call + 1;
    return label;
}

static uint16_t end_at(unsigned memory, uint8_t gpu)
{
    return gp_memory_on_gpu(memory) ? gpu : IN_HOST;
}

gp_label_t gp_label_of_link(gp_source_t *source, const gp_receipt_t *r)
{
    const uint16_t here = end_at(r->memory, r->gpu);
    const uint16_t there =
        gp_source_is_near(source, r) ? end_at(r->peer_memory, r->peer_gpu) : ON_OTHER_NODE;
    return (gp_label_t){.path = r->path,
                        .link = r->link,
                        .from = r->op == GP_OP_SEND ? here : there,
                        .to = r->op == GP_OP_SEND ? there : here,
                        .nic =
                            r->link.class_ == GP_LINK_NIC ? gp_source_nic(source, r->link) : NULL};
}

gp_key_t gp_label_key(const gp_label_t *label)
{
    gp_key_t key;
    memcpy(&key.a, label, sizeof key.a);
    key.b = gp_hash_pair((uintptr_t)label->site ^ (uintptr_t)label->nic,
                         (uintptr_t)label->region ^ (uint32_t)(label->from << 16 | label->to));
    return key;
}

static json_t *end_name(unsigned end)
{
    return end == ON_OTHER_NODE ? json_string("other node")
           : end == IN_HOST     ? json_string("host")
           : end == GP_NO_GPU   ? json_string("GPU")
                                : json_sprintf("GPU%u", end);
}

json_t *gp_label_describe(const gp_label_t *label)
{
    const gp_reason_info_t *reason = gp_reason_info(label->reason);
    return json_pack("{so so so so so so so so so sI ss ss sb}", "from", end_name(label->from),
                     "to", end_name(label->to), "site", gp_json_text(label->site), "call",
                     gp_json_text(gp_call_name(label->call - 1U)), "op",
                     gp_json_text(gp_op_name(label->op)), "region", gp_json_text(label->region),
                     "path", gp_json_text(gp_path_name(label->path)), "link",
                     gp_json_text(gp_link_name(label->link).text), "nic", gp_json_text(label->nic),
                     "size_from", (json_int_t)gp_size_from(label->size_class), "reason_code",
                     reason->code, "reason", reason->text, "fallback", reason->fallback);
}
