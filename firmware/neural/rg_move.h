/* Copies and fills bytes a word at a time where the core can, without the C library. */
#ifndef RG_MOVE_H
#define RG_MOVE_H

#include "rg_platform.h"

#if defined(__GNUC__) && !defined(__AVR__)
#define RG_WORDS 1
typedef uint32_t __attribute__((may_alias)) rg_word_t;
typedef struct __attribute__((packed, may_alias)) {
    uint32_t value;
} rg_loose_word_t;

RG_INLINE uint32_t rg_load_word(const int8_t *from) {
    return ((const rg_loose_word_t *)(const void *)from)->value;
}

RG_INLINE void rg_store_word(int8_t *to, uint32_t word) {
    ((rg_loose_word_t *)(void *)to)->value = word;
}
#else
#define RG_WORDS 0
#endif

#if RG_WORDS && (RG_PC || defined(__ARM_FEATURE_UNALIGNED))
#define RG_LOOSE_WORDS 1
#else
#define RG_LOOSE_WORDS 0
#endif

/* The two do not overlap. */
RG_OUTLINE void rg_move(int8_t *to, const int8_t *from, size_t size) {
    const int8_t *end = from + size;
#if RG_WORDS && defined(__ARM_FEATURE_MVE)
    for (size_t count = size / 16; count; count--) {
        __asm__ volatile("vldrb.u8 q0, [%1], #16\n vstrb.8 q0, [%0], #16"
                         : "+r"(to), "+r"(from)
                         :
                         : "q0", "memory");
    }
#elif RG_WORDS && defined(__thumb__)
#if RG_LOOSE_WORDS
    if (size >= 16 && ((uintptr_t)to | (uintptr_t)from) & 3) {
        /* Once the target is aligned, only the loads need go a word at a time. */
        const size_t head = 4 - ((uintptr_t)to & 3);
        rg_store_word(to, rg_load_word(from));
        to += head, from += head;
        for (const int8_t *stop = from + ((size - head) & ~(size_t)15); from != stop;) {
            __asm__ volatile("ldr r4, [%1, #4]\n ldr r5, [%1, #8]\n ldr r6, [%1, #12]\n"
                             "ldr r3, [%1], #16\n stmia %0!, {r3-r6}"
                             : "+r"(to), "+r"(from)
                             :
                             : "r3", "r4", "r5", "r6", "memory");
        }
    } else
#endif
        if (!(((uintptr_t)to | (uintptr_t)from) & 3)) {
        for (const int8_t *stop = from + (size & ~(size_t)31); from != stop;) {
            __asm__ volatile("ldmia %1!, {r3-r6}\n stmia %0!, {r3-r6}\n"
                             "ldmia %1!, {r3-r6}\n stmia %0!, {r3-r6}"
                             : "+l"(to), "+l"(from)
                             :
                             : "r3", "r4", "r5", "r6", "memory");
        }
    }
#endif
#if RG_LOOSE_WORDS
    if (size >= 4) {
        const size_t left = (size_t)(end - from);
        for (size_t at = 4; at < left; at += 4)
            rg_store_word(to + at - 4, rg_load_word(from + at - 4));
        rg_store_word(to + left - 4, rg_load_word(end - 4)); /* it may overlap the word before */
        return;
    }
#endif
    while (from != end) *to++ = *from++;
}

RG_OUTLINE void rg_set(int8_t *to, uint8_t byte, size_t size) {
    int8_t *end = to + size;
#if RG_WORDS
    if (RG_LOOSE_WORDS || !((uintptr_t)to & 3)) {
        for (; end - to >= 4; to += 4) {
            if (RG_LOOSE_WORDS) {
                rg_store_word(to, byte * UINT32_C(0x01010101));
            } else {
                *(rg_word_t *)(void *)to = byte * UINT32_C(0x01010101);
            }
        }
    }
#endif
    while (to != end) *to++ = (int8_t)byte;
}

#endif
