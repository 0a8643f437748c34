/* Softmax from int8 to int8, in TFLite Micro's fixed-point steps. */
#ifndef RG_SOFTMAX_INT8_H
#define RG_SOFTMAX_INT8_H

#include "rg_rescale.h"

/* 1 / (1 + x) for x from 0 to 1, with 31 bits after the point: three of Newton's steps. */
static inline int32_t rg_reciprocal(uint32_t x) {
    const int32_t half = (int32_t)((x >> 1) + (UINT32_C(1) << 30));
    int32_t guess = INT32_C(1515870810) + rg_high_product(half, -INT32_C(1010580540));
    for (int step = 0; step < 3; step++)
        guess += 4 * rg_high_product(guess, (INT32_C(1) << 29) - rg_high_product(half, guess));
    return guess >= INT32_C(1) << 30 ? INT32_MAX : 2 * guess;
}

/* `powers` has e to the minus each distance from the top, and ends with a zero. */
RG_INLINE int32_t rg_power_at(rg_table_t powers, int last, int distance) {
    return (int32_t)rg_get(powers, (size_t)RG_MIN(distance, last));
}

RG_INLINE void rg_softmax_int8(rg_table_t powers, int last, const int8_t *x, size_t count,
                               int8_t *y) {
    const rg_range_t range = {-128, -128, 127};
    int top = -128, shift = 35;
    uint32_t total = 0;
    for (size_t i = 0; i < count; i++) top = RG_MAX(top, x[i]);
    for (size_t i = 0; i < count; i++)
        total += (uint32_t)rg_round_shift(rg_power_at(powers, last, top - x[i]), 12);
    for (; !(total >> 31); total <<= 1) shift--;
    const int32_t scale = rg_reciprocal(total & INT32_MAX);
    for (size_t i = 0; i < count; i++) {
        const int32_t share = rg_high_product(scale, rg_power_at(powers, last, top - x[i]));
        y[i] = rg_clamp(shift > 31 ? 0 : rg_round_shift(share, shift), range);
    }
}

#endif
