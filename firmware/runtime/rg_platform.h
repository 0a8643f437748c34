/* What differs between compilers and cores. */
#ifndef RG_PLATFORM_H
#define RG_PLATFORM_H

#include <stdbool.h>

#include "regrow.h"

/* RG_INLINE marks code that constant arguments specialise. RG_OUTLINE marks code that must stay
 * out of its caller, because it is rare or because its loop needs every register. */
#if defined(__GNUC__) && defined(__OPTIMIZE__)
#define RG_INLINE static inline __attribute__((always_inline, unused))
#define RG_OUTLINE static __attribute__((noinline, unused))
#define RG_RARE(condition) __builtin_expect(!!(condition), 0)
#elif defined(__GNUC__)
#define RG_INLINE static inline __attribute__((unused))
#define RG_OUTLINE static __attribute__((unused))
#define RG_RARE(condition) (condition)
#else
#define RG_INLINE static inline
#define RG_OUTLINE static inline
#define RG_RARE(condition) (condition)
#endif

/* A function that is assembly from its first instruction to its last, and its arguments. */
#define RG_PASSED __attribute__((unused))
#define RG_KERNEL static __attribute__((naked, noinline, unused)) void

/* Keeps the compiler from moving memory accesses across it. */
#if defined(__GNUC__)
#define RG_BARRIER() __asm__ volatile("" ::: "memory")
#else
#define RG_BARRIER() ((void)0)
#endif

/* Hides a value from an Arm compiler, so that it stays in a register and is not built again. */
#if defined(__GNUC__) && defined(__arm__)
#define RG_CONCEAL(value) __asm__ volatile("" : "+r"(value))
#else
#define RG_CONCEAL(value) ((void)0)
#endif

#if defined(__AVR__)
#include <avr/pgmspace.h>
#define RG_FLASH PROGMEM
#else
#define RG_FLASH
#endif

/* A PC: 64-bit division and IEEE doubles are single instructions, and a wrong branch is dear. */
#if (defined(__x86_64__) || defined(__aarch64__)) && !defined(__FAST_MATH__) &&                    \
    !defined(RG_PORTABLE)
#define RG_PC 1
#else
#define RG_PC 0
#endif

#if RG_PC || (defined(__ARM_FP) && (__ARM_FP & 4)) || defined(__riscv_flen)
#define RG_FPU 1
#else
#define RG_FPU 0
#endif

/* RG_UNROLL is for loops whose values must stay in registers. The others are left to the compiler
 * on a PC, where it makes them vector code, and RG_UNROLL_FOR_SPEED also where size comes first. */
#define RG_PRAGMA(text) _Pragma(#text)
#if defined(__OPTIMIZE__) && !defined(__clang__) && defined(__GNUC__) && __GNUC__ >= 8
#define RG_UNROLL(times) RG_PRAGMA(GCC unroll times)
#elif defined(__OPTIMIZE__) && defined(__clang__)
#pragma clang diagnostic ignored "-Wpass-failed"
#define RG_UNROLL(times) RG_PRAGMA(unroll times)
#else
#define RG_UNROLL(times)
#endif
#if RG_PC || !RG_FPU
#define RG_UNROLL_LANES
#else
#define RG_UNROLL_LANES RG_UNROLL(8)
#endif
#if RG_PC || defined(__OPTIMIZE_SIZE__)
#define RG_UNROLL_FOR_SPEED(times)
#else
#define RG_UNROLL_FOR_SPEED(times) RG_UNROLL(times)
#endif

#define RG_MIN(a, b) ((a) < (b) ? (a) : (b))
#define RG_MAX(a, b) ((a) > (b) ? (a) : (b))

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "Regrow needs a little-endian core."
#endif

static inline void rg_fill(void *to, uint8_t byte, size_t size) {
    uint8_t *out = (uint8_t *)to;
    while (size--) *out++ = byte;
}

static inline void rg_copy(void *to, const void *from, size_t size) {
    uint8_t *out = (uint8_t *)to;
    const uint8_t *in = (const uint8_t *)from;
    while (size--) *out++ = *in++;
}

#endif
