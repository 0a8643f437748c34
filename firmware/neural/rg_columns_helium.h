/* Lays a tile's patches out as the vectors that VMLADAVA takes. */
#ifndef RG_COLUMNS_HELIUM_H
#define RG_COLUMNS_HELIUM_H

#include "rg_convolution_int8.h"

#if !defined(__GNUC__) || !defined(__ARM_FEATURE_MVE)
#error                                                                                             \
    "This model is for a core with Helium, such as Cortex-M55, and for gcc or clang. Enable Helium, or emit the model for your own core, or with the core generic."
#endif

/* Writes 16 bytes per pixel, then the next 16 of each. Runs are filled up to whole words, and the
 * patch to whole vectors, with whatever is there: it meets weights of zero. */
RG_INLINE void rg_lay_out(rg_patch_t p, size_t pixels, const int8_t *at, uint32_t *columns) {
    const size_t step = p.length % 16 ? 4 : 16;
    size_t done = 0;
    RG_UNROLL(10)
    for (size_t i = 0; i < p.rows; i++) {
        for (size_t j = 0; j < p.runs; j++) {
            const int8_t *in = at + i * p.row_pitch + j * p.run_pitch;
            RG_UNROLL(4)
            for (size_t k = 0; k < p.length; k += step, done += step) {
                RG_UNROLL(4)
                for (size_t pixel = 0; pixel < pixels; pixel++) {
                    const int8_t *from = in + pixel * p.pixel_pitch + k;
                    uint32_t *to = columns + (done / 16 * pixels + pixel) * 4 + done % 16 / 4;
                    if (step == 16) {
                        __asm__ volatile("vldrb.u8 q0, [%1]\n vstrb.8 q0, [%0]"
                                         :
                                         : "r"(to), "r"(from)
                                         : "q0", "memory");
                    } else if (k + 4 <= p.length) {
                        *to = rg_load_word(from);
                    } else {
                        for (size_t b = 0; b < p.length % 4; b++) ((int8_t *)to)[b] = from[b];
                    }
                }
            }
        }
    }
}

#endif
