/* Samples are stored as codes: unsigned numbers that sort as the inputs do.
 * A code is the input's key, or, where samples are quantised, the nearest step of a grid. */
#ifndef RG_CODES_H
#define RG_CODES_H

#include "rg_plan.h"

RG_INLINE bool rg_is_missing(rg_code_t code) {
    return RG_FLOATS && code == RG_TOP_CODE;
}

/* A grid word holds an offset in its upper 24 bits and an exponent in its lower 8, both signed.
 * Step n of the grid is (n + offset) * 2^exponent. */
RG_INLINE int32_t rg_grid_round(uint32_t grid, int32_t half_steps, int32_t highest) {
    const int32_t step = ((half_steps + 1) >> 1) - ((int32_t)grid >> 8);
    return step < 0 ? 0 : RG_MIN(step, highest);
}

static inline int32_t rg_grid_step(uint32_t grid, uint32_t bits, int32_t highest) {
    return rg_grid_round(grid, rg_float_to_fixed(bits, 1 - (int8_t)grid), highest);
}

#if RG_QUANTISED
RG_INLINE uint32_t rg_grid(size_t feature) {
    return rg_get(RG_CONSTANT(RG_GRID), feature);
}

RG_INLINE rg_code_t rg_encode(size_t feature, rg_x_t value) {
#if RG_FLOATS
    if (rg_is_nan(rg_bits(value))) return RG_TOP_CODE;
    return (rg_code_t)rg_grid_step(rg_grid(feature), rg_bits(value), (int32_t)RG_TOP_CODE - 1);
#else
    return (rg_code_t)rg_grid_round(rg_grid(feature), (int32_t)value * 2 >> (rg_grid(feature) & 15),
                                    RG_TOP_CODE);
#endif
}

static inline rg_x_t rg_decode_on(uint32_t grid, rg_code_t code) {
    const int32_t steps = (int32_t)code + ((int32_t)grid >> 8);
#if RG_FLOATS
    return rg_is_missing(code) ? rg_float(RG_NAN) : rg_float_from_fixed(steps, (int8_t)grid);
#else
    const int32_t value = (int32_t)((uint32_t)steps << (grid & 15));
    return (rg_x_t)(value < INT16_MIN ? INT16_MIN : RG_MIN(value, INT16_MAX));
#endif
}

RG_INLINE rg_x_t rg_decode(size_t feature, rg_code_t code) {
    return rg_decode_on(rg_grid(feature), code);
}
#else
#define RG_KEY_FLIP (RG_INPUT == RG_INT16 ? 0x8000u : RG_INPUT == RG_INT8 ? 0x80u : 0)

RG_INLINE rg_code_t rg_encode(size_t feature, rg_x_t value) {
    (void)feature;
#if RG_FLOATS
    const uint32_t bits = rg_bits(value);
    return rg_is_nan(bits) ? RG_TOP_CODE : rg_key(bits == RG_SIGN ? 0 : bits);
#else
    return (rg_code_t)((rg_code_t)value ^ RG_KEY_FLIP);
#endif
}

RG_INLINE rg_x_t rg_decode(size_t feature, rg_code_t code) {
    (void)feature;
#if RG_FLOATS
    return rg_float(rg_is_missing(code) ? RG_NAN : rg_key_bits(code));
#else
    return (rg_x_t)(code ^ RG_KEY_FLIP);
#endif
}
#endif

#endif
