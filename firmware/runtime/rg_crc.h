/* CRC-32 as zlib computes it, for frames and for stored state. */
#ifndef RG_CRC_H
#define RG_CRC_H

#include "rg_table.h"

/* Start with 0, and pass each result back in to go on. */
RG_OUTLINE uint32_t rg_crc(uint32_t crc, const void *data, size_t size) {
    static const uint32_t nibble[16]
        RG_FLASH = {0x00000000, 0x1db71064, 0x3b6e20c8, 0x26d930ac, 0x76dc4190, 0x6b6b51f4,
                    0x4db26158, 0x5005713c, 0xedb88320, 0xf00f9344, 0xd6d6a3e8, 0xcb61b38c,
                    0x9b64c2b0, 0x86d3d2d4, 0xa00ae278, 0xbdbdf21c};
    const uint8_t *byte = (const uint8_t *)data;
    crc = ~crc;
    while (size--) {
        crc ^= *byte++;
        crc = crc >> 4 ^ rg_get(RG_CONSTANT(nibble), crc & 15);
        crc = crc >> 4 ^ rg_get(RG_CONSTANT(nibble), crc & 15);
    }
    return ~crc;
}

#endif
