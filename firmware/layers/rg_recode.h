/* Picks columns and replaces listed values in them: imputers and category encoders. */
#ifndef RG_RECODE_H
#define RG_RECODE_H

#include "rg_input.h"

/* As a column's `otherwise`: values that are not listed pass unchanged. */
#define RG_UNCHANGED UINT32_C(0xffffffff)

/* Column j reads x[source[j]], and owns the entries first[j] to first[j + 1] - 1 of `listed`,
 * which ascend, and of `replacement`. */
RG_INLINE void rg_recode(rg_input_t input, const void *x, size_t columns, rg_table_t source,
                         rg_table_t first, rg_table_t listed, rg_table_t replacement,
                         rg_table_t otherwise, float *out) {
    for (size_t j = 0; j < columns; j++) {
        const uint32_t bits = rg_input_bits(input, x, (size_t)rg_get(source, j));
        uint32_t result = rg_get(otherwise, j);
        size_t low = (size_t)rg_get(first, j), high = (size_t)rg_get(first, j + 1);
        if (result == RG_UNCHANGED) result = bits;
        while (low < high) {
            const size_t middle = (low + high) / 2;
            const uint32_t found = rg_get(listed, middle);
            if (found == bits) result = rg_get(replacement, middle);
            if (found <= bits) low = middle + 1;
            if (found >= bits) high = middle;
        }
        out[j] = rg_float(result);
    }
}

#endif
