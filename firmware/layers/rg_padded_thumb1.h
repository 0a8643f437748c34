/* The inner loop of rg_padded.h for float inputs on Cortex-M0, whose registers compilers overspend. */
#ifndef RG_PADDED_THUMB1_H
#define RG_PADDED_THUMB1_H

/* clang-format off */
#define RG_THUMB1_WALK(make_key)                                \
    ".syntax unified\n"                                         \
    ".rept %c[levels]\n"                                        \
    ".if %c[wide]\n"                                            \
    "    lsls  %[key], %[number], #1\n"                         \
    "    ldrh  %[key], [%[feature], %[key]]\n"                  \
    ".else\n"                                                   \
    "    ldrb  %[key], [%[feature], %[number]]\n"               \
    ".endif\n"                                                  \
    "    ldr   %[key], [%[x], %[key]]\n"                        \
    "    cmp   %[key], %[infinity]\n"                           \
    make_key                                                    \
    "    lsls  %[spare], %[number], #2\n"                       \
    "    ldr   %[spare], [%[threshold], %[spare]]\n"            \
    "    cmp   %[key], %[spare]\n"                              \
    "    adcs  %[number], %[number]\n"                          \
    ".endr\n"                                                   \
    "    b     3f\n"                                            \
    "2:  movs  %[number], #0\n"                                 \
    "3:\n"

/* A positive input is its own key. */
#define RG_THUMB1_POSITIVE                                      \
    "    bhi   2f\n"

/* The key less one, so that the carry means "above". Negative inputs take the longer way. */
#define RG_THUMB1_SIGNED                                        \
    "    bls   1f\n"                                            \
    "    mov   %[spare], %[magnitude]\n"                        \
    "    ands  %[spare], %[key]\n"                              \
    "    cmp   %[spare], %[infinity]\n"                         \
    "    bhi   2f\n"                                            \
    "    mvns  %[key], %[spare]\n"                              \
    "1:  add   %[key], %[magnitude]\n"

/* Up to eight levels, so that a short branch reaches the end. The number becomes 0 for an input
 * that rg_read_key turns down. A macro, because the assembler needs constants. */
#define RG_THUMB1_LEVELS(count, is_wide)                                                           \
    if (splits.input == RG_FLOAT32_POSITIVE) {                                                     \
        __asm__(RG_THUMB1_WALK(RG_THUMB1_POSITIVE) : RG_THUMB1_OUT                                 \
                : RG_THUMB1_IN(count, is_wide) : "cc", "memory");                                  \
    } else {                                                                                       \
        __asm__(RG_THUMB1_WALK(RG_THUMB1_SIGNED) : RG_THUMB1_OUT                                   \
                : RG_THUMB1_IN(count, is_wide), [magnitude] "h"(~RG_SIGN) : "cc", "memory");       \
    }
#define RG_THUMB1_OUT [number] "+l"(number), [key] "=&l"(key), [spare] "=&l"(spare)
#define RG_THUMB1_IN(count, is_wide)                                                               \
    [x] "l"(x), [feature] "l"(splits.feature.start), [threshold] "l"(splits.threshold.start),      \
    [infinity] "h"(RG_INFINITY), [levels] "n"(count), [wide] "n"(is_wide)
#define RG_THUMB1_CASE(count)                                                                      \
    if (levels == count && splits.feature.width == 1) { RG_THUMB1_LEVELS(count, 0) }               \
    if (levels == count && splits.feature.width == 2) { RG_THUMB1_LEVELS(count, 1) }

RG_INLINE size_t rg_thumb1_levels(rg_splits_t splits, unsigned levels, size_t number, const void *x) {
    uint32_t key, spare;
    RG_THUMB1_CASE(1) RG_THUMB1_CASE(2) RG_THUMB1_CASE(3) RG_THUMB1_CASE(4)
    RG_THUMB1_CASE(5) RG_THUMB1_CASE(6) RG_THUMB1_CASE(7) RG_THUMB1_CASE(8)
    return number;
}
/* clang-format on */

#endif
