/* The one accessor for tables, which reads from flash on AVR. */
#ifndef RG_TABLE_H
#define RG_TABLE_H

#include "rg_platform.h"

/* Made and used up within one inlined call, so it costs nothing at run time. */
typedef struct {
    const void *start;
    uint8_t width; /* bytes per entry: 1, 2 or 4; 0 for a table that the model does not have */
    bool in_flash;
} rg_table_t;

RG_INLINE rg_table_t rg_table(const void *start, size_t width, bool in_flash) {
    rg_table_t table;
    table.start = start;
    table.width = (uint8_t)width;
    table.in_flash = in_flash;
    return table;
}

#define RG_CONSTANT(array) rg_table((array), sizeof((array)[0]), true)
#define RG_VARIABLE(array) rg_table((array), sizeof((array)[0]), false)
#define RG_NO_TABLE rg_table(NULL, 0, false)

RG_INLINE uint32_t rg_get(rg_table_t table, size_t index) {
    const uint8_t *at = (const uint8_t *)table.start + index * table.width;
#if defined(__AVR__)
    if (table.in_flash) {
        if (table.width == 1) return pgm_read_byte(at);
        return table.width == 2 ? pgm_read_word(at) : pgm_read_dword(at);
    }
#endif
    if (table.width == 1) return *at;
    if (table.width == 2) return *(const uint16_t *)(const void *)at;
    return *(const uint32_t *)(const void *)at;
}

/* For tables of bytes that hold eight flags each, lowest bit first. */
RG_INLINE bool rg_get_bit(rg_table_t table, size_t index) {
    return ((uint8_t)rg_get(table, index >> 3) >> (index & 7)) & 1;
}

/* For tables of 32-bit words that hold 64-bit values, low word first. */
RG_INLINE uint64_t rg_get_pair(rg_table_t table, size_t index) {
    return (uint64_t)rg_get(table, 2 * index + 1) << 32 | rg_get(table, 2 * index);
}

static inline void rg_copy_constant(void *to, const void *from, size_t size) {
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)to)[i] = (uint8_t)rg_get(rg_table(from, 1, true), i);
}

/* As snprintf would: cut to fit with a terminating zero, and the full length returned. */
RG_INLINE size_t rg_copy_text(char *text, size_t size, rg_table_t from, size_t length) {
    for (size_t i = 0; i <= length && i < size; i++)
        text[i] = i == length || i + 1 == size ? 0 : (char)rg_get(from, i);
    return length;
}

#endif
