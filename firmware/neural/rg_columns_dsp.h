/* Widens a tile's patches to the pairs of 16-bit values that SMLAD takes. */
#ifndef RG_COLUMNS_DSP_H
#define RG_COLUMNS_DSP_H

#include "rg_dsp.h"

/* Writes a word per pair of inputs and per pixel. Of four bytes in a row, the first and the third
 * make one pair, and the others the next. A run's last few bytes pair up in order. */
RG_INLINE void rg_lay_out(rg_patch_t p, size_t pixels, const int8_t *at, uint32_t *columns) {
    RG_UNROLL(3)
    for (size_t i = 0; i < p.rows; i++) {
        for (size_t j = 0; j < p.runs; j++) {
            const int8_t *in = at + i * p.row_pitch + j * p.run_pitch;
            RG_UNROLL(4)
            for (size_t quad = 0; quad < p.length / 4; quad++, in += 4, columns += 2 * pixels) {
                RG_UNROLL(4)
                for (size_t pixel = 0; pixel < pixels; pixel++) {
                    const uint32_t word = rg_load_word(in + pixel * p.pixel_pitch);
                    __asm__("sxtb16 %0, %1" : "=r"(columns[pixel]) : "r"(word));
                    __asm__("sxtb16 %0, %1, ror #8" : "=r"(columns[pixels + pixel]) : "r"(word));
                }
            }
            RG_UNROLL(2)
            for (size_t k = 0; k < p.length % 4; k += 2, columns += pixels) {
                RG_UNROLL(4)
                for (size_t pixel = 0; pixel < pixels; pixel++) {
                    const int8_t *pair = in + pixel * p.pixel_pitch + k;
                    int32_t word = pair[0]; /* alone, its upper half meets a weight of zero */
                    if (k + 1 < p.length % 4)
                        __asm__("pkhbt %0, %0, %1, lsl #16" : "+r"(word) : "r"((int32_t)pair[1]));
                    columns[pixel] = (uint32_t)word;
                }
            }
        }
    }
}

#endif
