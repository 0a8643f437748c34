/* The inner loop of rg_padded.h for float inputs on Cortex-M0, whose registers compilers overspend.
 */
#ifndef RG_PADDED_THUMB1_H
#define RG_PADDED_THUMB1_H

/* clang-format off */
#define RG_THUMB1_LEVEL(load_offset, make_key)        \
    load_offset                                       \
    "    ldr   %[key], [%[x], %[key]]\n"              \
    "    cmp   %[key], %[infinity]\n"                 \
    make_key                                          \
    "    lsls  %[spare], %[number], #2\n"             \
    "    ldr   %[spare], [%[threshold], %[spare]]\n"  \
    "    cmp   %[key], %[spare]\n"                    \
    "    adcs  %[number], %[number]\n"

#define RG_THUMB1_BYTE                                \
    "    ldrb  %[key], [%[feature], %[number]]\n"
#define RG_THUMB1_HALFWORD                            \
    "    lsls  %[key], %[number], #1\n"               \
    "    ldrh  %[key], [%[feature], %[key]]\n"

/* A positive input is its own key. */
#define RG_THUMB1_POSITIVE                            \
    "    bhi   2f\n"
/* The key less one, so that the carry means "above". Negative inputs take the longer way. */
#define RG_THUMB1_SIGNED                              \
    "    bls   1f\n"                                  \
    "    mov   %[spare], %[magnitude]\n"              \
    "    ands  %[spare], %[key]\n"                    \
    "    cmp   %[spare], %[infinity]\n"               \
    "    bhi   2f\n"                                  \
    "    mvns  %[key], %[spare]\n"                    \
    "1:  add   %[key], %[magnitude]\n"

/* The levels are spelled out, not left to .rept, because compilers place their constants and
 * branches by counting the lines of assembly. */
#define RG_THUMB1_RUN(count, text, ...)                                                     \
    if (levels == count)                                                                    \
        __asm__(".syntax unified\n" text "    b     3f\n2:  movs  %[number], #0\n3:"        \
                : [number] "+l"(number), [key] "=&l"(key), [spare] "=&l"(spare)             \
                : [x] "l"(x), [feature] "l"(splits.feature.start),                          \
                  [threshold] "l"(splits.threshold.start), __VA_ARGS__ : "cc", "memory");
#define RG_THUMB1_RUNS(l, ...)                                                              \
    RG_THUMB1_RUN(1, l, __VA_ARGS__)             RG_THUMB1_RUN(2, l l, __VA_ARGS__)         \
    RG_THUMB1_RUN(3, l l l, __VA_ARGS__)         RG_THUMB1_RUN(4, l l l l, __VA_ARGS__)     \
    RG_THUMB1_RUN(5, l l l l l, __VA_ARGS__)     RG_THUMB1_RUN(6, l l l l l l, __VA_ARGS__) \
    RG_THUMB1_RUN(7, l l l l l l l, __VA_ARGS__) RG_THUMB1_RUN(8, l l l l l l l l, __VA_ARGS__)
#define RG_THUMB1_INPUTS(load_offset)                                                       \
    if (splits.input == RG_FLOAT32_POSITIVE) {                                              \
        RG_THUMB1_RUNS(RG_THUMB1_LEVEL(load_offset, RG_THUMB1_POSITIVE),                    \
                       [infinity] "h"(RG_INFINITY))                                         \
    } else {                                                                                \
        RG_THUMB1_RUNS(RG_THUMB1_LEVEL(load_offset, RG_THUMB1_SIGNED),                      \
                       [infinity] "h"(RG_INFINITY), [magnitude] "h"(~RG_SIGN))              \
    }

/* Goes down up to eight levels, which a short branch can span. Gives 0 for NaN, and in
 * RG_FLOAT32_POSITIVE for a negative input. */
RG_INLINE size_t rg_thumb1_levels(rg_splits_t splits, unsigned levels, size_t number, const void *x) {
    uint32_t key, spare;
    if (splits.feature.width == 1) {
        RG_THUMB1_INPUTS(RG_THUMB1_BYTE)
    } else {
        RG_THUMB1_INPUTS(RG_THUMB1_HALFWORD)
    }
    return number;
}
/* clang-format on */

#endif
