/* Answers the host's requests. The model's .c file first defines RG_MODEL(name) to give its own
 * names, and what else is particular to it. Define RG_NO_TRANSFER to leave out pull and push. */
#ifndef RG_LINK_H
#define RG_LINK_H

#include "rg_link_timing.h"
#if RG_LEARNS
#include "rg_link_learning.h"
#endif
#ifdef RG_STEP_BYTES
#include "rg_link_stream.h"
#endif

static inline void rg_link_predict(rg_request_t *r, uint8_t command) {
    const unsigned layers = RG_LAYERS - (unsigned)r->argument;
    RG_MODEL(link_t) *link = r->link;
    rg_reply(r, RG_OK, 0);
    do {
        if (command == RG_PREDICT) {
            const RG_MODEL(label_t) label = RG_MODEL(predict_with)(r->state, link->row);
            rg_put(r, &label, sizeof label);
        } else {
            rg_put(r, RG_MODEL(run_layers_with)(r->state, link->row, layers, NULL, NULL),
                   (size_t)rg_get(RG_CONSTANT(RG_MODEL(output_bytes)), layers - 1));
        }
    } while (r->room && rg_take(r, link->row, sizeof link->row));
}

static inline void rg_link_answer(rg_request_t *r, uint8_t command) {
    RG_MODEL(link_t) *link = r->link;
    if (command == RG_DESCRIBE) {
        rg_reply_part(r, RG_CONSTANT(RG_DESCRIPTION), sizeof RG_DESCRIPTION);
    } else if (command == RG_WATCH) {
        link->wanted = (uint8_t)r->argument;
        rg_reply(r, RG_OK, 0);
    } else if (command == RG_WRITE_ROW) {
        const bool fits =
            r->argument <= sizeof link->row && r->size <= sizeof link->row - (size_t)r->argument;
        if (fits) rg_take(r, (uint8_t *)link->row + (size_t)r->argument, r->size);
        rg_reply(r, fits ? RG_OK : RG_INVALID, 0);
    } else if (command == RG_PREDICT || command == RG_RUN || command == RG_OBSERVE ||
               command == RG_TIME) {
        if (r->argument >= RG_LAYERS || !rg_take_row(r)) {
            rg_reply(r, RG_INVALID, 0);
        } else if (command == RG_OBSERVE) {
            rg_link_observe(r, link->buffer[1], RG_REPLY, link->row);
        } else if (command == RG_TIME) {
#ifdef RG_CLOCK
            rg_link_time(r);
#else
            rg_reply(r, RG_REFUSED, 0);
#endif
        } else {
            rg_link_predict(r, command);
        }
#ifdef RG_STEP_BYTES
    } else if (command == RG_FEED) {
        rg_link_feed(r);
#endif
    } else {
#if RG_LEARNS
        rg_link_learning(r, command);
#else
        rg_reply(r, RG_REFUSED, 0);
#endif
    }
}

static inline void rg_link_receive(rg_request_t *r, uint8_t byte) {
    RG_MODEL(link_t) *link = r->link;
    const uint8_t *message = link->buffer;
    uint16_t window[2];
    r->size = rg_frame_receive(link->buffer, sizeof link->buffer, &link->size, &link->mode, byte);
    if (r->size < RG_LINK_HEAD || (message[3] != RG_REQUEST && message[3] != RG_WINDOWED)) return;
    r->data = message + 4;
    r->size -= 4;
    rg_take(r, &r->argument, 4);
    if (message[3] == RG_WINDOWED && rg_take(r, window, sizeof window)) {
        r->skip = (size_t)window[0] * RG_WINDOW_UNIT;
        r->room = (size_t)window[1] * RG_WINDOW_UNIT;
    }
    if (message[0] != RG_PROTOCOL) {
        rg_reply(r, RG_REFUSED, 0);
    } else if (message[2] == RG_HELLO) {
        link->open = 1;
        rg_reply(r, RG_OK, sizeof link->buffer - RG_LINK_HEAD - 4);
        rg_put_word(r, RG_SIGNATURE);
        rg_put_word(r, RG_CLOCK_HZ);
    } else if (!link->open) {
        rg_reply(r, RG_CLOSED, 0);
    } else if (message[2] == RG_PING) {
        rg_reply(r, RG_OK, link->sequence);
    } else {
        rg_link_answer(r, message[2]);
    }
    if (message[2] != RG_PING) link->sequence = message[1];
    rg_frame_close(&r->out);
}

#endif
