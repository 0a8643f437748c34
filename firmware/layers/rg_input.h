/* One value of a row of any input type as a float's bits, for layers that work on floats. */
#ifndef RG_INPUT_H
#define RG_INPUT_H

#include "rg_split.h"

RG_INLINE int32_t rg_input_integer(rg_input_t input, const void *x, size_t index) {
    if (input == RG_INT16) return ((const int16_t *)x)[index];
    return input == RG_INT8 ? ((const int8_t *)x)[index] : ((const uint8_t *)x)[index];
}

/* Every NaN comes back as RG_NAN, and -0.0 as 0.0, so that equal values have equal bits. */
RG_INLINE uint32_t rg_input_bits(rg_input_t input, const void *x, size_t index) {
    if (input != RG_FLOAT32)
        return rg_bits(rg_float_from_fixed(rg_input_integer(input, x, index), 0));
    const uint32_t bits = rg_bits(((const float *)x)[index]);
    return rg_is_nan(bits) ? RG_NAN : bits == RG_SIGN ? 0 : bits;
}

#endif
