/* Float arithmetic that gives the same bits on every core. No product is fused with a sum, whatever
 * the compiler's flags, and no maths library is called. */
#ifndef RG_REAL_H
#define RG_REAL_H

#include "rg_float.h"
#include "rg_table.h"

#if defined(__GNUC__) && defined(__arm__) && RG_FPU
#define RG_VFP 1
#else
#define RG_VFP 0
#endif

/* Every product that a sum may take goes through here. */
RG_INLINE float rg_times(float a, float b) {
#if RG_VFP
    float product = a * b;
    __asm__("" : "+t"(product));
#elif defined(__GNUC__) && (defined(__riscv_flen) || defined(__XTENSA_HARD_FLOAT__))
    float product = a * b;
    __asm__("" : "+f"(product));
#elif defined(__FP_FAST_FMAF) && !defined(RG_NEVER_FUSED)
    volatile float product = a * b;
#else
    const float product = a * b;
#endif
    return product;
}

/* sum + a * b. VMLA rounds the product first, so it is not the fused kind. */
RG_INLINE float rg_mac(float sum, float a, float b) {
#if RG_VFP
    __asm__("vmla.f32 %0, %1, %2" : "+t"(sum) : "t"(a), "t"(b));
    return sum;
#else
    return sum + rg_times(a, b);
#endif
}

/* Floats in flash, or in RAM once they are learned. */
RG_INLINE rg_table_t rg_reals(const float *start, bool in_flash) {
    return rg_table(start, sizeof *start, in_flash);
}

RG_INLINE float rg_real(rg_table_t table, size_t index) {
#if defined(__AVR__)
    return rg_float(rg_get(table, index));
#else
    return ((const float *)table.start)[index];
#endif
}

RG_INLINE float rg_exp(float x) {
    if (!(x > -87.0f)) return 0.0f;
    if (x > 88.0f) x = 88.0f;
    /* x = n ln 2 + r, with ln 2 in two parts so that the first product is exact. */
    const int32_t biased = (int32_t)rg_mac(127.5f, x, 1.44269504f);
    const float n = (float)(biased - 127);
    const float r = rg_mac(rg_mac(x, n, -0.693359375f), n, 2.12194440e-4f);
    float sum = rg_mac(1.0f / 120, r, 1.0f / 720);
    sum = rg_mac(1.0f / 6, r, rg_mac(1.0f / 24, r, sum));
    sum = rg_mac(1.0f, r, rg_mac(1.0f, r, rg_mac(0.5f, r, sum)));
    return rg_times(sum, rg_float((uint32_t)biased << 23));
}

/* Correctly rounded, for x >= 0. */
RG_INLINE float rg_sqrt(float x) {
#if RG_VFP
    __asm__("vsqrt.f32 %0, %1" : "=t"(x) : "t"(x));
    return x;
#elif RG_PC && defined(__x86_64__)
    __asm__("sqrtss %0, %0" : "+x"(x));
    return x;
#else
    uint32_t rest = rg_mantissa(rg_bits(x)), root = 0;
    int exponent = rg_exponent(rg_bits(x));
    if (!rest || rg_bits(x) >= RG_INFINITY) return x;
    for (; rest < UINT32_C(1) << 24 || exponent % 2; exponent--) rest <<= 1;
    for (uint32_t bit = UINT32_C(1) << 24; bit; bit >>= 1, rest <<= 1) {
        if (rest >= root + bit) {
            rest -= root + bit;
            root += 2 * bit;
        }
    }
    return rg_float_from_fixed((int32_t)(root | (rest != 0)), exponent / 2 - 13);
#endif
}

#endif
