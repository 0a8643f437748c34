/* Reads a network's last tensor, whatever its type. */
#ifndef RG_ANSWER_H
#define RG_ANSWER_H

#include "rg_activation.h"
#include "rg_input.h"

/* The position of the first of the highest scores. */
RG_INLINE size_t rg_top_score(rg_input_t input, const void *x, size_t count) {
    if (input == RG_FLOAT32) return rg_largest((const float *)x, count);
    size_t best = 0;
    int32_t top = rg_input_integer(input, x, 0);
    RG_UNROLL_FOR_SPEED(16)
    for (size_t i = 1; i < count; i++) {
        const int32_t score = rg_input_integer(input, x, i);
        best = score > top ? i : best;
        top = RG_MAX(top, score);
    }
    return best;
}

RG_INLINE void rg_real_units(rg_input_t input, int32_t zero, float scale, const void *x,
                             size_t count, float *y) {
    for (size_t i = 0; i < count; i++) {
        y[i] = input == RG_FLOAT32 ? ((const float *)x)[i]
                                   : rg_times((float)(rg_input_integer(input, x, i) - zero), scale);
    }
}

#endif
