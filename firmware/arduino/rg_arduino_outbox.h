/* Gathers the link's bytes, because on USB each write to a Stream is a packet of its own. */
#ifndef RG_ARDUINO_OUTBOX_H
#define RG_ARDUINO_OUTBOX_H

#include <Arduino.h>

struct rg_outbox {
    Stream &stream;
    uint8_t size;
    uint8_t bytes[sizeof(int) > 2 ? 63 : 8];

    explicit rg_outbox(Stream &to) : stream(to), size(0) {
    }

    void flush() {
        if (size) stream.write(bytes, size);
        size = 0;
    }

    /* An rg_send_t, whose context is the outbox. */
    static void send(void *context, uint8_t byte) {
        rg_outbox &out = *static_cast<rg_outbox *>(context);
        out.bytes[out.size++] = byte;
        if (out.size == sizeof out.bytes) out.flush();
    }
};

#endif
