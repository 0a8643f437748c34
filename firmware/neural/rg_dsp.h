/* What a layer with kernels for the DSP extension needs. */
#ifndef RG_DSP_H
#define RG_DSP_H

#include "rg_convolution_int8.h"

#if !defined(__GNUC__) || !defined(__thumb2__) || !defined(__ARM_FEATURE_DSP)
#error                                                                                             \
    "This model is for a core with the DSP extension, such as Cortex-M4, M7 or M33, and for gcc or clang. Emit it for your own core, or with the core generic."
#endif

/* Defines the assembler's `rg_load TO, AT`, which loads the word at r0 + AT, aligned or not. */
#if defined(__ARM_FEATURE_UNALIGNED)
#define RG_LOAD_BODY "ldr \\to, [r0, #\\at]\n"
#else
#define RG_LOAD_BYTE(n) "ldrb r1, [r0, #\\at + " #n "]\n orr \\to, \\to, r1, lsl #8 * " #n "\n"
#define RG_LOAD_BODY                                                                               \
    "push {r1}\n ldrb \\to, [r0, #\\at]\n" RG_LOAD_BYTE(1) RG_LOAD_BYTE(2)                         \
        RG_LOAD_BYTE(3) "pop {r1}\n"
#endif
#define RG_DEFINE_LOAD() __asm__ volatile(".macro rg_load to, at\n" RG_LOAD_BODY ".endm")
#define RG_FORGET_LOAD() __asm__ volatile(".purgem rg_load")

#endif
