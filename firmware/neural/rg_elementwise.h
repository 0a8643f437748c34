/* Adds, subtracts or multiplies two tensors. The second repeats every `period` values. */
#ifndef RG_ELEMENTWISE_H
#define RG_ELEMENTWISE_H

#include "rg_activation.h"
#include "rg_rescale.h"

/* RG_TAKE_FROM is the second less the first. */
typedef enum { RG_SUM, RG_DIFFERENCE, RG_TAKE_FROM, RG_PRODUCT } rg_operation_t;

RG_INLINE void rg_elementwise(rg_operation_t operation, rg_activation_t kind, const float *a,
                              const float *b, size_t count, size_t period, float *y) {
    for (size_t at = 0; at < count; at += period) {
        for (size_t i = 0; i < period; i++) {
            const float first = a[at + i], second = b[i];
            const float value = operation == RG_SUM          ? first + second
                                : operation == RG_DIFFERENCE ? first - second
                                : operation == RG_TAKE_FROM  ? second - first
                                                             : rg_times(first, second);
            y[at + i] = rg_activate(kind, 0.0f, value);
        }
    }
}

/* An int8 operand's zero point, and the rescaling that brings it or the result to scale. */
typedef struct {
    int32_t zero, multiplier;
    int shift;
} rg_term_t;

/* rg_rescale for values under 2^30, plus `zero`. With `floors`, a negative half may round either
 * way. */
RG_INLINE int32_t rg_rescale_term(int32_t value, rg_term_t term, int32_t zero, bool floors) {
#if defined(__GNUC__) && defined(__ARM_FEATURE_DSP) && defined(__thumb2__)
    if (term.shift >= 0 && term.shift <= 22) {
        int32_t sum = (2 * zero + 1) * (INT32_C(1) << term.shift) >> 1;
        __asm__("smmlar %0, %1, %2, %3"
                : "=r"(sum)
                : "r"(2 * value), "r"(term.multiplier), "r"(sum));
        return (floors || !term.shift ? sum : sum + (value >> 31)) >> term.shift;
    }
#endif
    (void)floors;
    return rg_rescale(value, term.multiplier, term.shift) + zero;
}

/* A term of a sum, with 20 more bits. */
RG_INLINE int32_t rg_widened(rg_term_t term, int32_t value) {
    value -= term.zero;
    if (term.multiplier == INT32_C(1) << 30 && !term.shift) return value * (INT32_C(1) << 19);
#if RG_SHORT_PRODUCTS
    /* A factor of nine bits needs only two partial products. */
    const int32_t low = (value * (term.multiplier & 0x7ff) + 0x400) >> 11;
    return rg_round_shift(value * (term.multiplier >> 11) + low, term.shift);
#else
    return rg_rescale_term(value * (INT32_C(1) << 20), term, 0, false);
#endif
}

RG_INLINE void rg_elementwise_int8(rg_operation_t operation, const rg_term_t *terms,
                                   rg_range_t range, const int8_t *a, rg_table_t b, size_t count,
                                   size_t period, int8_t *y) {
    for (size_t at = 0; at < count; at += period) {
        RG_UNROLL_FOR_SPEED(4)
        for (size_t i = 0; i < period; i++) {
            int32_t first = a[at + i], second = (int8_t)rg_get(b, i), value;
            if (operation == RG_PRODUCT) {
                value = (first - terms[0].zero) * (second - terms[1].zero);
            } else {
                first = rg_widened(terms[0], first);
                second = rg_widened(terms[1], second);
                value = operation == RG_SUM          ? first + second
                        : operation == RG_DIFFERENCE ? first - second
                                                     : second - first;
            }
            const bool rectified = range.low >= range.zero;
            value = RG_SHORT_PRODUCTS && rectified && value <= 0
                        ? range.low
                        : rg_rescale_term(value, terms[2], range.zero, rectified);
            y[at + i] = rg_within(value, range);
        }
    }
}

#endif
