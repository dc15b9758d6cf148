#include "config.h"

#include "engine/trace/nvtx.h"

#include "base/status.h"
#include "plan/reason.h"

#include <stdlib.h>

#if HAVE_NVTX3_NVTOOLSEXT_H
#include <nvtx3/nvToolsExt.h>

static nvtxDomainHandle_t domain;

bool gp_nvtx_open(void)
{
    const char *tool = getenv("NVTX_INJECTION64_PATH");
    if (!tool || !*tool)
        return false;
    domain = nvtxDomainCreateA("gpupath");
    return true;
}

static nvtxEventAttributes_t event_of(const char *text, const gp_receipt_t *receipt)
{
    return (nvtxEventAttributes_t){.version = NVTX_VERSION,
                                   .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                   .payloadType = NVTX_PAYLOAD_TYPE_UNSIGNED_INT64,
                                   .payload.ullValue = receipt->bytes,
                                   .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                   .message.ascii = text};
}

static void name(const gp_receipt_t *receipt, char *text, size_t room)
{
    gp_text_append(text, room, "%s", gp_call_name(receipt->call));
    if (receipt->peer >= 0)
        gp_text_append(text, room, " %s %d", receipt->op == GP_OP_SEND ? "to" : "from",
                       receipt->peer);
}

uint64_t gp_nvtx_begin(const gp_receipt_t *receipt)
{
    char text[64] = "";
    name(receipt, text, sizeof text);
    nvtxEventAttributes_t event = event_of(text, receipt);
    return nvtxDomainRangeStartEx(domain, &event);
}

void gp_nvtx_end(uint64_t range, const gp_receipt_t *receipt)
{
    char text[128] = "";
    name(receipt, text, sizeof text);
    if (gp_receipt_delivered(receipt))
        gp_text_append(text, sizeof text, ": %s %s, %s", gp_path_name(receipt->path),
                       gp_link_name(receipt->link).text, gp_reason_info(receipt->reason)->code);
    else
        gp_text_append(text, sizeof text, ": %s", gp_state_name(receipt->state));
    nvtxEventAttributes_t event = event_of(text, receipt);
    nvtxDomainMarkEx(domain, &event);
    nvtxDomainRangeEnd(domain, range);
}
#else
bool gp_nvtx_open(void)
{
    if (getenv("NVTX_INJECTION64_PATH"))
        gp_log("transfers get no NVTX ranges: this gpupath was built without NVTX's headers");
    return false;
}

uint64_t gp_nvtx_begin(const gp_receipt_t *receipt)
{
    (void)receipt;
    return 0;
}

void gp_nvtx_end(uint64_t range, const gp_receipt_t *receipt)
{
    (void)range, (void)receipt;
}
#endif
