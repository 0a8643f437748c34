/* The request that pushes samples to a window or a recurrent network. */
#ifndef RG_LINK_STREAM_H
#define RG_LINK_STREAM_H

#include "rg_request.h"

/* Pushes until an answer is due. No data means the one sample that was written as a row. */
static inline rg_status_t rg_link_push_samples(rg_request_t *r, uint32_t *taken) {
    rg_status_t status;
    if (r->size % RG_STEP_BYTES) return RG_INVALID;
    do {
        rg_take(r, r->link->row, RG_STEP_BYTES);
        status = RG_MODEL(push_with)(r->state, r->link->row);
        ++*taken;
    } while (status == RG_BUSY && r->size);
    return status;
}

static inline void rg_link_feed(rg_request_t *r) {
    RG_MODEL(link_t) *link = r->link;
    /* A repeated request pushes nothing. The answer is made again, from what was pushed. */
    if (link->sequence != link->buffer[1]) {
        link->value = 0;
        if (r->argument) RG_MODEL(restart_with)(r->state);
        link->status = (uint8_t)(r->argument ? RG_BUSY : rg_link_push_samples(r, &link->value));
    }
    rg_reply(r, (rg_status_t)link->status, link->value);
    if (link->status == RG_OK) {
#ifdef RG_STEP_OUTPUT
        rg_put(r, RG_STEP_OUTPUT(r->state), RG_STEP_OUTPUT_BYTES);
#else
        const RG_MODEL(label_t) label = RG_MODEL(predict_with)(r->state, NULL);
        rg_put(r, &label, sizeof label);
#endif
    }
}

#endif
