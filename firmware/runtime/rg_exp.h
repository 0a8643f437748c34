/* Powers of two and softmax in integers. Scores arrive as base-2 logarithms. */
#ifndef RG_EXP_H
#define RG_EXP_H

#include "rg_float.h"

/* value * 2^exponent with 24 bits after the point, held within 127 of zero. */
static inline int32_t rg_to_q24(int64_t value, int exponent) {
    const uint64_t limit = UINT64_C(127) << 24;
    uint64_t size = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
    const int shift = exponent + 24;
    if (shift <= 0) {
        size = shift < -63 ? 0 : size >> -shift;
    } else if (size) {
        size = shift > 31 || size > limit ? limit : size << shift;
    }
    if (size > limit) size = limit;
    return value < 0 ? -(int32_t)size : (int32_t)size;
}

/* 2 to the power of the low 24 bits read as a fraction, with 29 bits after the point. */
static inline uint32_t rg_exp2_fraction(int32_t power) {
    const uint64_t fraction = (uint32_t)power << 8;
    /* Horner's rule on a Chebyshev interpolant over 0 to 1; the error is under 2e-8. */
    uint32_t sum = UINT32_C(111765);
    sum = UINT32_C(681405) + (uint32_t)(sum * fraction >> 32);
    sum = UINT32_C(5181983) + (uint32_t)(sum * fraction >> 32);
    sum = UINT32_C(29794201) + (uint32_t)(sum * fraction >> 32);
    sum = UINT32_C(128970998) + (uint32_t)(sum * fraction >> 32);
    sum = UINT32_C(372130554) + (uint32_t)(sum * fraction >> 32);
    return (UINT32_C(1) << 29) + (uint32_t)(sum * fraction >> 32);
}

/* 2 to the power of value * 2^exponent. */
static inline float rg_exp2(int64_t value, int exponent) {
    const int32_t power = rg_to_q24(value, exponent);
    return rg_float_from_fixed((int32_t)rg_exp2_fraction(power), (int)(power >> 24) - 29);
}

/* 2^(score - top) with 29 bits after the point. */
static inline uint32_t rg_softmax_term(int64_t score, int64_t top, int exponent) {
    const int32_t power = rg_to_q24(score - top, exponent);
    return power >> 24 < -30 ? 0 : rg_exp2_fraction(power) >> -(power >> 24);
}

/* Probabilities in proportion to 2^(score * 2^exponent). Scores lie within 2^62 of zero. */
static inline void rg_softmax(const int64_t *scores, size_t count, int exponent, float *out) {
    int64_t top = scores[0];
    uint64_t total = 0;
    unsigned shift = 0;
    for (size_t i = 1; i < count; i++) {
        if (scores[i] > top) top = scores[i];
    }
    for (size_t i = 0; i < count; i++) total += rg_softmax_term(scores[i], top, exponent);
    for (; total >> 31; total >>= 1) shift++;
    for (size_t i = 0; i < count; i++) {
        const uint32_t term = rg_softmax_term(scores[i], top, exponent) >> shift;
        rg_normalise(&term, 1, (uint32_t)total, &out[i]);
    }
}

/* The first of the largest scores, or `count` if another lies within the margin of it. */
static inline size_t rg_clear_top(const int64_t *scores, size_t count, int64_t margin) {
    size_t best = 0;
    for (size_t i = 1; i < count; i++) {
        if (scores[i] > scores[best]) best = i;
    }
    for (size_t i = 0; margin && i < count; i++) {
        if (i != best && scores[best] - scores[i] <= margin) return count;
    }
    return best;
}

#endif
