/* Floats handled as integers, so that results depend on no compiler flag and no float library. */
#ifndef RG_FLOAT_H
#define RG_FLOAT_H

#include "rg_platform.h"

#define RG_SIGN UINT32_C(0x80000000)
#define RG_INFINITY UINT32_C(0x7f800000)
#define RG_NAN UINT32_C(0x7fc00000)

typedef union {
    float value;
    uint32_t bits;
} rg_float_view_t;

RG_INLINE uint32_t rg_bits(float value) {
    rg_float_view_t view;
    view.value = value;
    return view.bits;
}

RG_INLINE float rg_float(uint32_t bits) {
    rg_float_view_t view;
    view.bits = bits;
    return view.value;
}

RG_INLINE bool rg_is_nan(uint32_t bits) {
    return (uint32_t)(bits << 1) > (RG_INFINITY << 1);
}

/* A key is an unsigned number that sorts as its float does. */
RG_INLINE uint32_t rg_key(uint32_t bits) {
    return bits ^ ((0 - (bits >> 31)) | RG_SIGN);
}

RG_INLINE uint32_t rg_key_bits(uint32_t key) {
    return key & RG_SIGN ? key ^ RG_SIGN : ~key;
}

/* The magnitude of a finite float is rg_mantissa * 2^rg_exponent. */
RG_INLINE uint32_t rg_mantissa(uint32_t bits) {
    return (bits & UINT32_C(0x7fffff)) | (bits & RG_INFINITY ? UINT32_C(0x800000) : 0);
}

RG_INLINE int rg_exponent(uint32_t bits) {
    const int biased = (int)((bits >> 23) & 0xff);
    return (biased ? biased : 1) - 150;
}

/* The float times 2^shift, rounded down, and held within 2^30 of zero. */
static inline int32_t rg_float_to_fixed(uint32_t bits, int shift) {
    const uint32_t limit = UINT32_C(1) << 30;
    uint32_t size = rg_mantissa(bits);
    shift += rg_exponent(bits);
    if (shift >= 0) {
        if (shift > 30) shift = 30;
        size = size > limit >> shift ? limit : size << shift;
    } else {
        if (shift < -25) shift = -25;
        if (bits & RG_SIGN) size += (UINT32_C(1) << -shift) - 1;
        size >>= -shift;
    }
    return bits & RG_SIGN ? -(int32_t)size : (int32_t)size;
}

/* The float nearest to value * 2^exponent. Results too small for a normal float are zero. */
RG_INLINE float rg_float_from_fixed(int32_t value, int exponent) {
#if RG_FPU
    if (exponent >= -126 && exponent <= 127) {
        return (float)value * rg_float((uint32_t)(exponent + 127) << 23);
    }
#endif
    const uint32_t sign = (uint32_t)value & RG_SIGN;
    uint32_t size = sign ? 0 - (uint32_t)value : (uint32_t)value;
    if (!size) return rg_float(0);
    for (; !(size >> 26); size <<= 6) exponent -= 6;
    for (; (int32_t)size > 0; size <<= 1) exponent--;
    exponent += 157;
    if (exponent < 0) return rg_float(sign);
    if (exponent > 253) return rg_float(sign | RG_INFINITY);
    /* The leading one adds 1 to the exponent field, and so does a carry out of the rounding. */
    const uint32_t rounding = ((size & 0xff) + ((size >> 8) & 1) + 0x7f) >> 8;
    return rg_float(sign | (((uint32_t)exponent << 23) + (size >> 8) + rounding));
}

/* The same for a 64-bit value. The bits that are shifted out still take part in the rounding. */
static inline float rg_float_from_wide(int64_t value, int exponent) {
    uint64_t size = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
    for (; size >> 31; exponent += 4) size = size >> 4 | ((size & 15) != 0);
    return rg_float_from_fixed(value < 0 ? -(int32_t)size : (int32_t)size, exponent);
}

/* Carries a long division on for up to 31 more bits, and returns them; *remainder < whole <= 2^31.
 */
RG_INLINE uint32_t rg_divide_on(uint32_t *remainder, uint32_t whole, unsigned bits) {
    uint32_t part = *remainder, quotient = 0;
#if RG_PC
    quotient = (uint32_t)(((uint64_t)part << bits) / whole);
    part = (uint32_t)(((uint64_t)part << bits) % whole);
#elif defined(__GNUC__) && defined(__ARM_FEATURE_IDIV) && defined(__ARM_FEATURE_CLZ)
    for (unsigned step = (unsigned)__builtin_clz((whole - 1) | 1); bits; bits -= step) {
        if (step > bits) step = bits;
        part <<= step;
        quotient = quotient << step | part / whole;
        part %= whole;
    }
#else
    while (bits--) {
        part <<= 1;
        quotient <<= 1;
        if (part >= whole) {
            part -= whole;
            quotient++;
        }
    }
#endif
    *remainder = part;
    return quotient;
}

/* part / whole with the given bits after the point, rounded down; part <= whole <= 2^31. */
static inline uint32_t rg_fraction(uint32_t part, uint32_t whole, unsigned bits) {
    return part == whole ? UINT32_C(1) << bits : rg_divide_on(&part, whole, bits);
}

/* Each of the parts over the whole, as floats. */
static inline void rg_normalise(const uint32_t *parts, size_t count, uint32_t whole, float *out) {
    for (size_t i = 0; i < count; i++) {
        out[i] = rg_float_from_fixed(parts[i] ? (int32_t)rg_fraction(parts[i], whole, 30) : 0, -30);
    }
}

#endif
