/* Weighted sums in block floating point: integer arithmetic that is more exact than floats are. */
#ifndef RG_LINEAR_H
#define RG_LINEAR_H

#include "rg_input.h"

#if RG_PC
/* The same terms as below, by doubles, which hold them exactly and make vector code. Returns false
 * for NaN, and for sizes near the ends of the range. */
RG_INLINE bool rg_linear_align_doubles(const float *x, size_t count, rg_table_t centre,
                                       rg_table_t scale, uint32_t *terms, int *exponent) {
    union {
        double value;
        uint64_t bits;
    } view;
    int32_t top = -2000, odd = 0;
    for (size_t j = 0; j < count; j++) {
        const uint32_t bits = terms[j] = rg_bits(x[j] - rg_float(rg_get(centre, j)));
        const int32_t field = (int32_t)(bits >> 23 & 0xff);
        const int32_t power = field ? field + (int32_t)rg_get(scale, j) - 32768 - 150 : -2000;
        top = RG_MAX(top, power);
        odd |= (field == 0xff) | ((field == 0) & (bits << 1 != 0));
    }
    terms[count] = rg_bits(1.0f);
    top = RG_MAX(top, (int32_t)rg_get(scale, count) - 32768 - 23);
    if (odd || top < -500 || top > 500) return false;
    view.bits = (uint64_t)(1023 + 6 - top) << 52;
    const double unit = view.value;
    for (size_t j = 0; j <= count; j++) {
        view.bits = (uint64_t)(rg_get(scale, j) + 1023 - 32768) << 52;
        terms[j] = (uint32_t)(int32_t)(rg_float(terms[j]) * view.value * unit);
    }
    *exponent = top - 6;
    return true;
}
#endif

/* Writes each input less its centre, times 2^scale, as an integer under 2^30 with one exponent
 * for all, and returns that exponent. A constant 1 follows the inputs, to carry the bias.
 * NaN counts as the centre. `scale` holds a power plus 32768 for each of the count + 1 terms. */
RG_INLINE int rg_linear_align(rg_input_t input, const void *x, size_t count, rg_table_t centre,
                              rg_table_t scale, uint32_t *terms) {
    int top = -2000;
#if RG_PC
    if (input == RG_FLOAT32 &&
        rg_linear_align_doubles((const float *)x, count, centre, scale, terms, &top))
        return top;
#endif
    for (size_t j = 0; j <= count; j++) {
        uint32_t bits = UINT32_C(0x3f800000);
        if (j < count) {
            const uint32_t middle = rg_get(centre, j);
            if (input == RG_FLOAT32) {
                bits = rg_bits(middle ? ((const float *)x)[j] - rg_float(middle)
                                      : ((const float *)x)[j]);
            } else {
                bits = rg_bits(
                    rg_float_from_fixed(rg_input_integer(input, x, j) - (int32_t)middle, 0));
            }
        }
        terms[j] = rg_is_nan(bits) ? 0 : bits;
        const int power = rg_exponent(terms[j]) + (int)((int32_t)rg_get(scale, j) - 32768);
        if (power > top && terms[j] << 1) top = power;
    }
    for (size_t j = 0; j <= count; j++) {
        const uint32_t bits = terms[j];
        const int shift = top - rg_exponent(bits) - (int)((int32_t)rg_get(scale, j) - 32768);
        const uint32_t size = (unsigned)shift < 30 ? rg_mantissa(bits) << 6 >> shift : 0;
        terms[j] = bits & RG_SIGN ? 0 - size : size;
    }
    return top - 6;
}

/* The magnitudes of the weights add up to less than 2^32, so the sum stays under 2^62. */
RG_INLINE int64_t rg_linear_sum(const uint32_t *terms, rg_table_t weights, size_t count) {
    int64_t sum = 0;
    for (size_t j = 0; j <= count; j++)
        sum += (int64_t)(int32_t)terms[j] * (int32_t)rg_get(weights, j);
    return sum;
}

#endif
