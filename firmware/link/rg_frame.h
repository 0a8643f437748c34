/* Frames on a byte stream: SLIP escapes around a message and its CRC-32. docs/protocol.md has the
 * bytes. */
#ifndef RG_FRAME_H
#define RG_FRAME_H

#include "rg_crc.h"

enum {
    RG_FRAME_END = 0xc0,
    RG_FRAME_ESCAPE = 0xdb,
    RG_ESCAPED_END = 0xdc,
    RG_ESCAPED_ESCAPE = 0xdd,
    RG_ESCAPED_BREAK = 0xde /* Ctrl-C, which MicroPython would take for itself */
};

/* Values of the decoder's mode. All zeros is a decoder that waits for its first byte. */
enum { RG_FRAME_PLAIN, RG_FRAME_ESCAPED, RG_FRAME_SPOILED };

/* Takes one byte. Returns the size of the message in the buffer if that byte ends a sound frame. */
static inline size_t rg_frame_receive(uint8_t *buffer, size_t capacity, uint16_t *size,
                                      uint8_t *mode, uint8_t byte) {
    if (byte == RG_FRAME_END) {
        const size_t length = *mode == RG_FRAME_PLAIN ? *size : 0;
        *size = *mode = 0;
        /* The CRC of any message followed by its own CRC is this constant. */
        return length > 4 && rg_crc(0, buffer, length) == UINT32_C(0x2144df1c) ? length - 4 : 0;
    }
    if (*mode == RG_FRAME_ESCAPED) {
        *mode =
            byte >= RG_ESCAPED_END && byte <= RG_ESCAPED_BREAK ? RG_FRAME_PLAIN : RG_FRAME_SPOILED;
        byte = byte == RG_ESCAPED_END      ? RG_FRAME_END
               : byte == RG_ESCAPED_ESCAPE ? RG_FRAME_ESCAPE
                                           : 3;
    } else if (*mode == RG_FRAME_PLAIN && byte == RG_FRAME_ESCAPE) {
        *mode = RG_FRAME_ESCAPED;
        return 0;
    }
    if (*size == capacity) *mode = RG_FRAME_SPOILED;
    if (*mode == RG_FRAME_PLAIN) buffer[(*size)++] = byte;
    return 0;
}

/* A frame on its way out. It is sent as it is made, so it needs no buffer. */
typedef struct {
    rg_send_t send;
    void *context;
    uint32_t crc;
} rg_writer_t;

static inline void rg_frame_open(rg_writer_t *out) {
    out->crc = 0;
    out->send(out->context, RG_FRAME_END);
}

RG_OUTLINE void rg_frame_put(rg_writer_t *out, const void *data, size_t size) {
    out->crc = rg_crc(out->crc, data, size);
    for (size_t i = 0; i < size; i++) {
        uint8_t byte = ((const uint8_t *)data)[i];
        if (byte == RG_FRAME_END || byte == RG_FRAME_ESCAPE) {
            out->send(out->context, RG_FRAME_ESCAPE);
            byte = byte == RG_FRAME_END ? RG_ESCAPED_END : RG_ESCAPED_ESCAPE;
        }
        out->send(out->context, byte);
    }
}

RG_OUTLINE void rg_frame_put_word(rg_writer_t *out, uint32_t word) {
    rg_frame_put(out, &word, 4);
}

static inline void rg_frame_close(rg_writer_t *out) {
    rg_frame_put_word(out, out->crc);
    out->send(out->context, RG_FRAME_END);
}

#endif
