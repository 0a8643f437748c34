/* Answers the host's requests. The model's .c file defines RG_MODEL(name) to give its own names,
 * RG_LEARNS, and the table RG_DESCRIPTION. Define RG_NO_TRANSFER to leave out pull and push. */
#ifndef RG_LINK_H
#define RG_LINK_H

#include "rg_frame.h"

#define RG_PROTOCOL 1
#define RG_LINK_HEAD                                                                               \
    8 /* version, sequence number, command or status, direction, a 32-bit argument */

/* Requests before RG_ADD only read, so a repeat is simply answered again. */
enum {
    RG_HELLO,
    RG_DESCRIBE,
    RG_PREDICT,
    RG_RUN,
    RG_STATUS,
    RG_READ_SAMPLES,
    RG_READ_BANK,
    RG_ADD = 16,
    RG_NAME_LABEL,
    RG_RETRAIN,
    RG_SAVE,
    RG_RESET,
    RG_WRITE_BANK,
    RG_USE_BANK
};

typedef struct {
    RG_MODEL(state_t) * state;
    RG_MODEL(link_t) * link;
    const rg_storage_t *storage;
    uint32_t argument;
    const uint8_t *data;
    size_t size;
    rg_writer_t out;
} rg_request_t;

static inline void rg_reply(rg_request_t *r, rg_status_t status, uint32_t value) {
    const uint8_t head[4] = {RG_PROTOCOL, r->link->buffer[1], (uint8_t)status, 1};
    rg_frame_open(&r->out);
    rg_frame_put(&r->out, head, sizeof head);
    rg_frame_put_word(&r->out, value);
}

/* Takes the next bytes of the request, if it has that many. */
static inline bool rg_take(rg_request_t *r, void *to, size_t size) {
    if (r->size < size) return false;
    rg_copy(to, r->data, size);
    r->data += size;
    r->size -= size;
    return true;
}

/* Replies with the table's size, and as much of it from the requested offset as a request could
 * hold. */
static inline void rg_reply_part(rg_request_t *r, rg_table_t table, size_t size) {
    rg_reply(r, RG_OK, (uint32_t)size);
    for (uint32_t at = r->argument; at < size && at - r->argument < sizeof r->link->buffer; at++) {
        const uint8_t byte = (uint8_t)rg_get(table, (size_t)at);
        rg_frame_put(&r->out, &byte, 1);
    }
}

#if RG_LEARNS
#include "rg_link_learning.h"
#endif

static inline void rg_link_answer(rg_request_t *r, uint8_t command) {
    RG_MODEL(link_t) *link = r->link;
    if (command == RG_DESCRIBE) {
        rg_reply_part(r, RG_CONSTANT(RG_DESCRIPTION), sizeof RG_DESCRIPTION);
    } else if (command == RG_RUN && r->argument >= RG_LAYERS) {
        rg_reply(r, RG_INVALID, 0);
    } else if (command == RG_PREDICT || command == RG_RUN) {
        const unsigned layers = RG_LAYERS - (unsigned)r->argument;
        rg_reply(r, RG_OK, 0);
        while (rg_take(r, link->row, sizeof link->row)) {
            if (command == RG_PREDICT) {
                const RG_MODEL(label_t) label = RG_MODEL(predict_with)(r->state, link->row);
                rg_frame_put(&r->out, &label, sizeof label);
            } else {
                rg_frame_put(&r->out,
                             RG_MODEL(run_layers_with)(r->state, link->row, layers, NULL, NULL),
                             (size_t)rg_get(RG_CONSTANT(RG_MODEL(output_bytes)), layers - 1));
            }
        }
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
    r->size = rg_frame_receive(link->buffer, sizeof link->buffer, &link->size, &link->mode, byte);
    if (r->size < RG_LINK_HEAD || message[3]) return;
    r->data = message + 4;
    r->size -= 4;
    rg_take(r, &r->argument, 4);
    if (message[0] != RG_PROTOCOL) {
        rg_reply(r, RG_REFUSED, 0);
    } else if (message[2] == RG_HELLO) {
        link->open = 1;
        rg_reply(r, RG_OK, sizeof link->buffer - RG_LINK_HEAD - 4);
    } else if (!link->open) {
        rg_reply(r, RG_CLOSED, 0);
    } else {
        rg_link_answer(r, message[2]);
    }
    link->sequence = message[1];
    rg_frame_close(&r->out);
}

#endif
