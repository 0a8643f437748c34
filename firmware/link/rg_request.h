/* One request in hand: taking its data, and writing its reply. */
#ifndef RG_REQUEST_H
#define RG_REQUEST_H

#include "rg_frame.h"

#define RG_PROTOCOL 1
#define RG_LINK_HEAD 8 /* version, sequence number, command or status, kind, a 32-bit number */
#define RG_WINDOW_UNIT 8

enum { RG_REQUEST, RG_REPLY, RG_WINDOWED, RG_READING };

/* Requests before RG_ADD do the same however often they come, so a repeat is answered again. */
enum {
    RG_HELLO,
    RG_DESCRIBE,
    RG_PREDICT,
    RG_RUN,
    RG_STATUS,
    RG_READ_SAMPLES,
    RG_READ_BANK,
    RG_TALLY,
    RG_OBSERVE,
    RG_TIME,
    RG_WRITE_ROW,
    RG_WATCH,
    RG_PING,
    RG_ADD = 16,
    RG_NAME_LABEL,
    RG_RETRAIN,
    RG_SAVE,
    RG_RESET,
    RG_WRITE_BANK,
    RG_USE_BANK,
    RG_FEED
};

typedef struct {
    RG_MODEL(state_t) * state;
    RG_MODEL(link_t) * link;
    const rg_storage_t *storage;
    uint32_t argument;
    const uint8_t *data;
    size_t size;
    size_t skip, room; /* the bytes of the reply's data to leave out, and then to send */
    rg_writer_t out;
} rg_request_t;

static inline void rg_request_start(rg_request_t *r, RG_MODEL(state_t) * state,
                                    RG_MODEL(link_t) * link, rg_send_t send, void *context) {
    r->state = state;
    r->link = link;
    r->skip = 0;
    r->room = (size_t)-1;
    r->out.send = send;
    r->out.context = context;
}

/* Takes the next bytes of the request, if it has that many. */
RG_OUTLINE bool rg_take(rg_request_t *r, void *to, size_t size) {
    if (r->size < size) return false;
    rg_copy(to, r->data, size);
    r->data += size;
    r->size -= size;
    return true;
}

/* Takes the next row. A request that has none left means the one that came in parts before it. */
static inline bool rg_take_row(rg_request_t *r) {
    return !r->size || rg_take(r, r->link->row, sizeof r->link->row);
}

RG_OUTLINE void rg_message_open(rg_request_t *r, uint8_t sequence, uint8_t status, uint8_t kind,
                                uint32_t value) {
    const uint8_t head[4] = {RG_PROTOCOL, sequence, status, kind};
    rg_frame_open(&r->out);
    rg_frame_put(&r->out, head, sizeof head);
    rg_frame_put_word(&r->out, value);
}

RG_OUTLINE void rg_reply(rg_request_t *r, rg_status_t status, uint32_t value) {
    rg_message_open(r, r->link->buffer[1], (uint8_t)status, RG_REPLY, value);
}

/* Adds to the reply's data, of which only the window that the host asked for is sent. */
RG_OUTLINE void rg_put(rg_request_t *r, const void *data, size_t size) {
    const size_t skipped = size < r->skip ? size : r->skip;
    r->skip -= skipped;
    size -= skipped;
    if (size > r->room) size = r->room;
    r->room -= size;
    rg_frame_put(&r->out, (const uint8_t *)data + skipped, size);
}

RG_OUTLINE void rg_put_word(rg_request_t *r, uint32_t word) {
    rg_put(r, &word, 4);
}

/* Replies with the table's size, and as much of it from the requested offset as a request could
 * hold. */
static inline void rg_reply_part(rg_request_t *r, rg_table_t table, size_t size) {
    size_t at = r->argument < size ? (size_t)r->argument : size;
    rg_reply(r, RG_OK, (uint32_t)size);
    for (size_t left = sizeof r->link->buffer; left && at < size; left--) {
        const uint8_t byte = (uint8_t)rg_get(table, at++);
        rg_put(r, &byte, 1);
    }
}

#endif
