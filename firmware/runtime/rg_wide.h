/* Products and square roots of 64 bits, which a core with only a 32-bit multiplier does quickly. */
#ifndef RG_WIDE_H
#define RG_WIDE_H

#include "rg_platform.h"

#if defined(__ARM_ARCH_ISA_THUMB) && __ARM_ARCH_ISA_THUMB == 1
#define RG_NARROW_MULTIPLIER 1
#else
#define RG_NARROW_MULTIPLIER 0
#endif

RG_INLINE uint32_t rg_size_of(int32_t value) {
    return value < 0 ? 0 - (uint32_t)value : (uint32_t)value;
}

/* For a value up to 2^31 + 2^16. */
RG_INLINE uint64_t rg_square(uint32_t value) {
#if RG_NARROW_MULTIPLIER
    const uint32_t high = value >> 16, low = value & 0xffff;
    return ((uint64_t)(high * high) << 32 | low * low) + ((uint64_t)(high * low) << 17);
#else
    return (uint64_t)value * value;
#endif
}

/* a * b / 2^32, rounded down. */
RG_INLINE int32_t rg_product_high(int32_t a, int32_t b) {
#if RG_NARROW_MULTIPLIER
    const int32_t a_low = a & 0xffff, b_low = b & 0xffff, a_high = a >> 16, b_high = b >> 16;
    const int32_t one = a_high * b_low + (int32_t)((uint32_t)a_low * (uint32_t)b_low >> 16);
    const int32_t other = a_low * b_high + (one & 0xffff);
    return a_high * b_high + (one >> 16) + (other >> 16);
#else
    return (int32_t)((int64_t)a * b >> 32);
#endif
}

/* The square root of a value below 2^62, to within one. Newton's method finds its inverse in 14
 * bits, and each of two corrections then adds as many. */
RG_OUTLINE uint32_t rg_root(uint64_t value) {
    unsigned shift = 0;
    if (!value) return 0;
    for (; !(value >> 54); value <<= 8) shift += 4;
    for (; !(value >> 60); value <<= 2) shift++;
    const uint32_t top = (uint32_t)(value >> 46);
    uint32_t inverse = UINT32_C(35000) - (top * 5 >> 4);
    RG_UNROLL_FOR_SPEED(3)
    for (unsigned i = 0; i < 3; i++)
        inverse = inverse * (UINT32_C(49152) - ((inverse * inverse >> 14) * top >> 16)) >> 15;
    uint32_t root = top * inverse << 1;
    root += (uint32_t)((int32_t)((int64_t)(value - rg_square(root)) >> 38) * (int32_t)inverse >> 8);
    root +=
        (uint32_t)((int32_t)((int64_t)(value - rg_square(root)) >> 28) * (int32_t)inverse >> 18);
    return (root + (UINT32_C(1) << shift >> 1)) >> shift;
}

#endif
