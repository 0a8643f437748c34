/* What the monitor and the benchmark see: a prediction with its time, and the time of each layer.
 *
 * To give the link a clock, define RG_CLOCK as the name of a `uint32_t (void *context)` that counts
 * up and wraps at 32 bits, and RG_CLOCK_HZ as its rate. The context is the one given for sending.
 * To have the stack measured too, define RG_STACK_FLOOR as the symbol below which it never grows.
 */
#ifndef RG_LINK_TIMING_H
#define RG_LINK_TIMING_H

#include "rg_request.h"

#ifdef RG_CLOCK
uint32_t RG_CLOCK(void *context);
#define RG_NOW(r) RG_CLOCK((r)->out.context)
#else
#define RG_CLOCK_HZ 0
#define RG_NOW(r) UINT32_C(0)
#endif

/* Replies, or with RG_READING reports: the label, the ticks it took, and its probabilities. */
RG_OUTLINE void rg_link_observe(rg_request_t *r, uint8_t sequence, uint8_t kind,
                                const RG_MODEL(input_t) * x) {
    uint32_t bits, ticks = RG_NOW(r);
    const RG_MODEL(label_t) label = RG_MODEL(predict_with)(r->state, x);
    ticks = RG_NOW(r) - ticks;
    rg_copy(&bits, &label, sizeof bits);
#ifdef RG_DETAILS
    float details[RG_DETAILS];
    RG_DETAIL(r->state, x, details);
#endif
    rg_message_open(r, sequence, RG_OK, kind, bits);
    rg_put_word(r, ticks);
#ifdef RG_DETAILS
    rg_put(r, details, sizeof details);
#endif
}

/* Tells a watching host of the application's latest input. Without one, it does nothing. */
static inline void rg_link_report(RG_MODEL(state_t) * state, RG_MODEL(link_t) * link,
                                  const RG_MODEL(input_t) * x, rg_send_t send, void *context) {
    rg_request_t r;
    link->readings++;
    if (!link->wanted) return;
    link->wanted--;
    rg_request_start(&r, state, link, send, context);
    rg_link_observe(&r, link->readings, RG_READING, x);
    rg_put(&r, x, sizeof link->row);
    rg_frame_close(&r.out);
}

#ifdef RG_STACK_FLOOR
#define RG_STACK_WATCHED 16384u /* bytes, at the most */
#define RG_STACK_PAINT 0xa5
#define RG_LAP_WORDS 2
extern uint8_t RG_STACK_FLOOR[];

RG_INLINE uintptr_t rg_stack_pointer(void) {
#if defined(__AVR__)
    return SP;
#else
    uintptr_t pointer;
    __asm__ volatile("mov %0, sp" : "=r"(pointer));
    return pointer;
#endif
}

/* How far below `top` the stack has reached since the last call. It paints that part again. */
RG_INLINE uint32_t rg_stack_used(uintptr_t top) {
    const uintptr_t floor = (uintptr_t)RG_STACK_FLOOR, end = rg_stack_pointer();
    uintptr_t at = top - floor > RG_STACK_WATCHED ? top - RG_STACK_WATCHED : floor;
    while (at < end && *(volatile uint8_t *)at == RG_STACK_PAINT) at++;
    const uint32_t used = top - at;
    while (at < end) *(volatile uint8_t *)at++ = RG_STACK_PAINT;
    return used;
}
#else
#define RG_LAP_WORDS 1
#endif

#ifdef RG_CLOCK
typedef struct {
    rg_request_t *request;
    uintptr_t top; /* of the stack */
    uint32_t start, *next;
} rg_laps_t;

/* An rg_layer_hook_t. What it does itself falls between the laps. */
RG_OUTLINE void rg_lap(void *context, unsigned layer, const void *output) {
    rg_laps_t *laps = (rg_laps_t *)context;
    (void)layer;
    (void)output;
    *laps->next++ = RG_NOW(laps->request) - laps->start;
#ifdef RG_STACK_FLOOR
    *laps->next++ = rg_stack_used(laps->top);
#endif
    laps->start = RG_NOW(laps->request);
}

/* Replies with the laps of doing nothing, of a prediction, and of each layer. */
RG_OUTLINE void rg_link_time(rg_request_t *r) {
    /* Called through a pointer, so that no compiler can drop it or blend it into this function. */
    RG_MODEL(label_t) (*volatile predict)(RG_MODEL(state_t) *, const RG_MODEL(input_t) *) =
        RG_MODEL(predict_with);
    uint32_t words[(3 + RG_LAYERS) * RG_LAP_WORDS];
    rg_laps_t laps = {r, 0, 0, words};
#ifdef RG_STACK_FLOOR
    laps.top = rg_stack_pointer();
#endif
    rg_lap(&laps, 0, NULL);
    rg_lap(&laps, 0, NULL);
    predict(r->state, r->link->row);
    rg_lap(&laps, 0, NULL);
    RG_MODEL(run_layers_with)(r->state, r->link->row, RG_LAYERS, rg_lap, &laps);
    rg_reply(r, RG_OK, RG_LAP_WORDS);
    rg_put(r, words + RG_LAP_WORDS, sizeof words - 4 * RG_LAP_WORDS);
}
#endif

#endif
