/* IEEE double arithmetic for the rare moments when scikit-learn's own rounding decides a result.
 * C's double cannot serve: it has 32 bits on AVR, and compilers fuse its operations.
 * Values are finite, and those too small for a normal double are zero. */
#ifndef RG_F64_H
#define RG_F64_H

#include "rg_float.h"

typedef uint64_t rg_f64_t;

#define RG_F64_SIGN (UINT64_C(1) << 63)
#define RG_F64_ONE UINT64_C(0x3ff0000000000000)

/* The magnitude is rg_f64_mantissa * 2^rg_f64_exponent. */
RG_INLINE uint64_t rg_f64_mantissa(rg_f64_t a) {
    return a << 1 ? (a & ((UINT64_C(1) << 52) - 1)) | UINT64_C(1) << 52 : 0;
}

RG_INLINE int rg_f64_exponent(rg_f64_t a) {
    return (int)((a >> 52) & 0x7ff) - 1075;
}

/* The double nearest to size * 2^exponent, with the sign of `like`. */
RG_OUTLINE rg_f64_t rg_f64_round(rg_f64_t like, uint64_t size, int exponent) {
    if (!size) return 0;
    for (; !(size >> 56); size <<= 8) exponent -= 8;
    for (; !(size >> 63); size <<= 1) exponent--;
    if (exponent < -1085) return 0;
    const uint32_t rounding =
        (((uint32_t)size & 0x7ff) + (((uint32_t)size >> 11) & 1) + 0x3ff) >> 11;
    return (like & RG_F64_SIGN) | (((uint64_t)(exponent + 1085) << 52) + (size >> 11) + rounding);
}

RG_INLINE rg_f64_t rg_f64_from_count(uint64_t count) {
    return rg_f64_round(0, count, 0);
}

RG_INLINE rg_f64_t rg_f64_from_float(uint32_t bits) {
    return rg_f64_round((uint64_t)bits << 32, rg_mantissa(bits), rg_exponent(bits));
}

#if RG_PC
/* Volatile, so that each operation is rounded by itself. */
typedef union {
    volatile double value;
    volatile uint64_t bits;
} rg_f64_view_t;

static inline double rg_f64_native(rg_f64_t a) {
    rg_f64_view_t view;
    view.bits = a;
    return view.value;
}

static inline rg_f64_t rg_f64_from_native(double value) {
    rg_f64_view_t view;
    view.value = value;
    return view.bits;
}

static inline rg_f64_t rg_f64_add(rg_f64_t a, rg_f64_t b) {
    return rg_f64_from_native(rg_f64_native(a) + rg_f64_native(b));
}

static inline rg_f64_t rg_f64_multiply(rg_f64_t a, rg_f64_t b) {
    return rg_f64_from_native(rg_f64_native(a) * rg_f64_native(b));
}

static inline rg_f64_t rg_f64_divide(rg_f64_t a, uint32_t count) {
    return rg_f64_from_native(rg_f64_native(a) / count);
}
#else
RG_OUTLINE rg_f64_t rg_f64_add(rg_f64_t a, rg_f64_t b) {
    if (a << 1 < b << 1) {
        const rg_f64_t larger = b;
        b = a;
        a = larger;
    }
    if (!(b << 1)) return a;
    const uint64_t large = rg_f64_mantissa(a) << 10;
    uint64_t small = rg_f64_mantissa(b) << 10;
    for (int gap = rg_f64_exponent(a) - rg_f64_exponent(b); gap && small > 1; gap--) {
        small = small >> 1 | (small & 1);
    }
    return rg_f64_round(a, (a ^ b) >> 63 ? large - small : large + small, rg_f64_exponent(a) - 10);
}

RG_OUTLINE rg_f64_t rg_f64_multiply(rg_f64_t a, rg_f64_t b) {
    const uint64_t x = rg_f64_mantissa(a), y = rg_f64_mantissa(b);
    const uint64_t low = (uint64_t)(uint32_t)x * (uint32_t)y;
    const uint64_t middle = (x >> 32) * (uint32_t)y + (y >> 32) * (uint32_t)x + (low >> 32);
    const uint64_t top = ((x >> 32) * (y >> 32) << 22) + (middle >> 10);
    const bool inexact = (uint32_t)low || (middle & 0x3ff);
    return rg_f64_round(a ^ b, top | inexact, rg_f64_exponent(a) + rg_f64_exponent(b) + 42);
}

/* The count is from 1 to 2^31. */
RG_OUTLINE rg_f64_t rg_f64_divide(rg_f64_t a, uint32_t count) {
    uint64_t rest = rg_f64_mantissa(a) << 11, quotient = 0;
    uint32_t remainder = 0;
    int exponent = rg_f64_exponent(a) + 53;
    if (!rest) return 0;
    for (; rest; exponent--) {
        remainder = remainder << 1 | (uint32_t)(rest >> 63);
        rest <<= 1;
        quotient <<= 1;
        if (remainder >= count) {
            remainder -= count;
            quotient |= 1;
        }
    }
    /* Only zeros are left to bring down. */
    for (unsigned bits; !(quotient >> 55); exponent -= (int)bits) {
        bits = quotient >> 36 ? 9 : 28;
        quotient = quotient << bits | rg_divide_on(&remainder, count, bits);
    }
    return rg_f64_round(a, quotient | (remainder != 0), exponent);
}
#endif

RG_INLINE rg_f64_t rg_f64_subtract(rg_f64_t a, rg_f64_t b) {
    return rg_f64_add(a, b ^ RG_F64_SIGN);
}

static inline bool rg_f64_above(rg_f64_t a, rg_f64_t b) {
    if (!((a | b) << 1)) return false;
    return a & b & RG_F64_SIGN ? a<b : (int64_t)a>(int64_t) b;
}

/* Rounds to a float's 24 bits, as storing in a float would. */
RG_INLINE rg_f64_t rg_f64_narrow(rg_f64_t a) {
    return (a + UINT32_C(0x0fffffff) + ((a >> 29) & 1)) >> 29 << 29;
}

/* The bits of the largest float that is at most a, which lies within the range of floats. */
static inline uint32_t rg_f64_float_below(rg_f64_t a) {
    const int biased = rg_f64_exponent(a) + 179;
    const int dropped = biased > 0 ? 29 : biased > -30 ? 30 - biased : 60;
    const uint64_t mantissa = rg_f64_mantissa(a);
    const uint32_t size =
        (uint32_t)(mantissa >> dropped) + (biased > 0 ? (uint32_t)(biased - 1) << 23 : 0);
    if (!(a & RG_F64_SIGN) || !mantissa) return size;
    return RG_SIGN | (size + (mantissa << (64 - dropped) != 0));
}

/* The first of the largest. */
static inline size_t rg_f64_argmax(const rg_f64_t *values, size_t count) {
    size_t best = 0;
    for (size_t i = 1; i < count; i++) {
        if (rg_f64_above(values[i], values[best])) best = i;
    }
    return best;
}

#endif
